// What a route does in a guest: the command that it runs, and the file that it writes or reads.
#pragma once

#include "fakes/guest/guest.hpp"
#include "fakes/routes/spec.hpp"
#include "harness/provider/exchange.hpp"

namespace misfire::routes {

// It has no words if the request gives no command.
LaunchSpec launch_of(const RouteSpec& route, const Data& values);
// These set {size} and {content}, and throw HttpError.
void write_guest_file(const RouteSpec& route, const Guest& guest, Exchange& exchange, Data& values);
void read_guest_file(const RouteSpec& route, const Guest& guest, Exchange& exchange, Data& values);

}  // namespace misfire::routes
