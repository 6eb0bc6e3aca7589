// A gateway runs in a container in a VM, and keeps its history there as JSON Lines.
#pragma once

#include "scenarios/clients/transport.hpp"

namespace misfire::clients {

enum class GatewayForm {
  ignores_exit,  // Takes whatever output came, even with exit -1.
  fixed,    // Tries three times on exit -1, and then raises. Other failures still read as empty.
  careful,  // Takes only exit 0, or a failure that proves absence. Waits out the rest.
};

// "no container", or the number of events and then each one's id.
Task<std::string> read_history(Environment& environment, GatewayForm form);

// Brings the services up and dumps the gateway's log. Only `ignores_exit` lets the dump stop it.
Task<std::string> deploy_gateway(Environment& environment, GatewayForm form);

// Any command, as the careful form runs it: sent again only if that is safe.
Task<std::string> run_in_vm(Environment& environment, std::string command, bool repeatable);

}  // namespace misfire::clients
