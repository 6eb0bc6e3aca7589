// A command or a shell on a channel, and what becomes of it when the channel goes.
#pragma once

#include "fakes/machine/fleet.hpp"

namespace misfire::vm::ssh {

void serve_command(Fleet& fleet, Machine& machine, const LaunchSpec& launch,
                   const ExchangePtr& channel);

}  // namespace misfire::vm::ssh
