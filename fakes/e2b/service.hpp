// E2B: a control plane that creates sandboxes, and envd, the agent inside each.
#pragma once

#include <map>
#include <optional>

#include "fakes/kit/json_body.hpp"
#include "fakes/machine/fleet.hpp"

namespace misfire::vm::e2b {

class Watch;
struct CodeContext;

// What E2B keeps that is no part of a VM.
struct Service {
  struct Creation {
    Json request;
    Response reply;
  };

  struct Watcher {
    std::shared_ptr<Watch> watch;
    std::shared_ptr<std::vector<Json>> events;  // Since the last poll.
  };

  // Returns nothing if the request is not for E2B.
  std::optional<Route> route(const Request& request);

  Fleet& fleet;
  std::map<std::string, Creation> creations{};  // By idempotency key.
  // E2B keeps metadata in a file's extended attributes, so it follows the inode.
  std::map<std::pair<GuestId, std::uint64_t>, std::map<std::string, std::string>> file_metadata{};
  std::map<std::pair<GuestId, std::string>, Watcher> watchers{};
  std::size_t watchers_made = 0;
  std::map<GuestId, std::vector<std::shared_ptr<CodeContext>>> code_contexts{};
  std::size_t code_contexts_made = 0;
};

// Each returns nothing if the request is for something else.
std::optional<Route> route_sandboxes(Service& service, const Request& request);
std::optional<Route> route_commands(Service& service, const Request& request);
std::optional<Route> route_files(Service& service, const Request& request);
std::optional<Route> route_file_service(Service& service, const Request& request);
std::optional<Route> route_interpreter(Service& service, const Request& request);

// The sandbox that a request to envd is for.
std::string sandbox_of(const Request& request);
// Throws what the proxy in front of envd answers for a sandbox that does not run.
Machine& reach(Fleet& fleet, const Request& request);
// The user that a request to envd names, or else `user`.
std::string user_of(const Request& request);
// A relative path starts at that user's home.
std::string resolve(const Request& request, std::string_view path);
// envd runs as root, and gives what it makes to that user.
guest::Caller maker_for(const Request& request);

}  // namespace misfire::vm::e2b
