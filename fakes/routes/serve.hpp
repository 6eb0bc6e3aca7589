// Answers one request to a declared route.
#pragma once

#include "fakes/routes/service.hpp"

namespace misfire::routes {

// `values` are the placeholders that the request itself gives.
void serve(Service& service, const Spec& spec, const RouteSpec& route, Data values,
           const ExchangePtr& exchange);

// Whether a part of the body could pass for the whole. No server would take half of a JSON body.
bool carries_input(const Request& request, const Data& values);
bool passes(const Tests& tests, const Data& values);

}  // namespace misfire::routes
