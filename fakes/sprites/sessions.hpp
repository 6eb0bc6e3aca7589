// Sprites' plain HTTP routes about running commands, and what they share with its sockets.
#pragma once

#include "fakes/machine/fleet.hpp"

namespace misfire::vm::sprites {

Signal read_signal(std::string_view name);
Duration read_duration(const Request& request, const char* name, Duration fallback);
// Throws HttpError unless it is running.
JobPtr session(const Machine& machine, const std::string& id);

// The Go SDK picks the form of its attach request by the server's version.
Response with_version(Response response);
void serve_list(const Machine& machine, Exchange& exchange);
void serve_kill(Machine& machine, const std::string& id, const ExchangePtr& exchange);

}  // namespace misfire::vm::sprites
