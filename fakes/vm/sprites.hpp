// Fly's Sprites: a WebSocket for each command, or one control socket for many in turn.
#pragma once

#include <optional>

#include "fakes/vm/fleet.hpp"

namespace misfire::vm::sprites {

// Nothing if the request is for another protocol.
std::optional<Route> route(Fleet& fleet, const Request& request);

}  // namespace misfire::vm::sprites
