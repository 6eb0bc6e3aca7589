// Answers one request to a declared route.
#pragma once

#include "fakes/declared/service.hpp"

namespace misfire::declared {

// `values` are the placeholders that the request itself gives.
void serve(Service& service, const Spec& spec, const RouteSpec& route, Data values,
           const ExchangePtr& exchange);

Response error_response(int status, std::string_view message);

}  // namespace misfire::declared
