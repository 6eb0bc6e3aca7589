// Blaxel's control plane: it creates, describes, lists and deletes sandboxes.
#pragma once

#include <optional>
#include <vector>

#include "fakes/blaxel/workspace.hpp"

namespace misfire::blaxel {

// The first segment of its paths.
inline constexpr std::string_view control_plane_root = "v0";

std::vector<const Operation*> control_plane_operations();
// Returns nothing if the request is not for the control plane.
std::optional<Route> route_control_plane(Workspace& workspace, const Request& request);

}  // namespace misfire::blaxel
