// What a route does in a guest: the command that it runs, and the file that it writes or reads.
#pragma once

#include "fakes/guest/guest.hpp"
#include "fakes/routes/spec.hpp"
#include "harness/provider/exchange.hpp"

namespace misfire::routes {

// The result has no words if the request gives no command.
LaunchSpec launch_of(const RouteSpec& route, const Data& values);
// Writing and reading a file set {size} and {content} in `values`, and throw HttpError.
void write_guest_file(const RouteSpec& route, const Guest& guest, Exchange& exchange, Data& values);
void read_guest_file(const RouteSpec& route, const Guest& guest, Exchange& exchange, Data& values);

}  // namespace misfire::routes
