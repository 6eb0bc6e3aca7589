// E2B: a control plane that creates sandboxes, and envd, the agent inside each.
#pragma once

#include <optional>

#include "fakes/vm/fleet.hpp"

namespace misfire::vm::e2b {

inline constexpr const char* default_user = "user";

// Each returns nothing if the request is for something else.
std::optional<Route> route_sandboxes(Fleet& fleet, const Request& request);
std::optional<Route> route_commands(Fleet& fleet, const Request& request);
std::optional<Route> route_files(Fleet& fleet, const Request& request);

// The sandbox that a request to envd is for.
inline std::string sandbox_of(const Request& request) {
  return std::string(request.header("e2b-sandbox-id"));
}

// The proxy in front of envd answers for a sandbox that does not run.
inline Machine& reach(Fleet& fleet, const Request& request) {
  if (sandbox_of(request).empty()) throw HttpError(400, "missing header E2b-Sandbox-Id");
  auto& machine = fleet.machine(sandbox_of(request));
  if (!machine.running()) throw HttpError(502, "The sandbox was not found");
  return machine;
}

// Paths are relative to the home of the default user.
inline std::string resolve(std::string_view path) {
  if (path == "~" || path.starts_with("~/")) path.remove_prefix(path == "~" ? 1 : 2);
  return absolute_path(std::string(path.starts_with('/') ? "" : "/home/user/").append(path));
}

}  // namespace misfire::vm::e2b
