// A runner that gives each command a container, and makes three attempts, 2 s and then 4 s apart.
//
// It retries when the daemon is unavailable, or create or start fails. It never retries a timeout,
// a failed execution, a blocked network or a bad configuration. It throws the last real error.
#pragma once

#include "scenarios/clients/transport.hpp"

namespace misfire::clients {

// Each attempt starts afresh, so a lost start reply runs the command twice, and a lost create
// reply leaks a container.
Task<std::string> run_in_new_containers(Environment& environment, std::string command);

// The same policy, with one name for all attempts, and a look before any second start.
Task<std::string> run_in_one_container(Environment& environment, std::string command);

}  // namespace misfire::clients
