#include "fakes/e2b/service.hpp"

#include "harness/base/base64.hpp"

namespace misfire::vm::e2b {

std::optional<Route> Service::route(const Request& request) {
  for (const auto part :
       {route_sandboxes, route_commands, route_files, route_file_service, route_interpreter}) {
    if (auto found = part(*this, request)) return found;
  }
  return std::nullopt;
}

std::string sandbox_of(const Request& request) {
  return std::string(request.header("e2b-sandbox-id"));
}

Machine& reach(Fleet& fleet, const Request& request) {
  if (sandbox_of(request).empty()) throw HttpError(400, "missing header E2b-Sandbox-Id");
  auto& machine = fleet.machine(sandbox_of(request));
  if (!machine.running()) throw HttpError(502, "The sandbox was not found");
  return machine;
}

// The name travels in the query, or as that of basic authentication.
std::string user_of(const Request& request) {
  if (const auto name = request.parameter("username"); !name.empty()) return std::string(name);
  constexpr std::string_view scheme = "Basic ";
  const auto header = request.header("authorization");
  const auto pair = header.starts_with(scheme) ? base64_decode(header.substr(scheme.size())) : "";
  return pair.empty() ? "user" : pair.substr(0, pair.find(':'));
}

std::string resolve(const Request& request, std::string_view path) {
  if (path.starts_with('/')) return absolute_path(path);
  if (path == "~" || path.starts_with("~/")) path.remove_prefix(1);
  return absolute_path((guest::assume_user(user_of(request)).home + '/').append(path));
}

guest::Caller maker_for(const Request& request) {
  guest::Caller caller{guest::assume_user(user_of(request))};
  caller.user.overrides_permissions = true;
  return caller;
}

}  // namespace misfire::vm::e2b
