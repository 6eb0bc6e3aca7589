// Sends a job's reply, to the request that started it or to a repeat.
#pragma once

#include "fakes/routes/service.hpp"

namespace misfire::routes {

void answer(const ExchangePtr& exchange, const JobPtr& job);

std::string body_of(const Reply& reply, const Data& values);
// A record of a stream, as it goes on the wire.
std::string frame_of(const Reply& reply, const Data& record);
std::string fill_frame(const Reply& reply, const Data& pattern, const Data& values);
Response error_response(int status, std::string_view message);

}  // namespace misfire::routes
