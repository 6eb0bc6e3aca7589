// Fly's Sprites exec protocol: one WebSocket for each command, and a channel byte on each message.
#pragma once

#include <optional>

#include "fakes/vm/vm.hpp"

namespace misfire::vm {

// Nothing if the request is for another protocol.
std::optional<Route> route_sprites(Fleet& fleet, const Request& request);

}  // namespace misfire::vm
