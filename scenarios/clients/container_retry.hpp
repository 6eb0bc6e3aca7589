// A runner that gives each command a container, and makes three attempts, 2 s and then 4 s apart.
//
// The runner retries when the daemon is unavailable, or create or start fails, but not a timeout,
// a failed execution, a blocked network or a bad configuration. It throws the last real error.
#pragma once

#include "scenarios/clients/transport.hpp"

namespace misfire::clients {

// Each attempt starts afresh, so a lost start reply runs the command twice, and a lost create
// reply leaks a container.
Task<std::string> run_in_new_containers(Environment& environment, std::string command);

// Retries alike, but with one name for all attempts, and inspects before any second start.
Task<std::string> run_in_one_container(Environment& environment, std::string command);

}  // namespace misfire::clients
