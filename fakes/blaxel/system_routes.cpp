// The routes about the server itself.
#include <fmt/format.h>

#include "fakes/blaxel/routes.hpp"
#include "harness/base/time.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::blaxel {
namespace {

using namespace std::chrono_literals;

std::string go_duration(std::int64_t seconds) {
  if (seconds < 60) return fmt::format("{}s", seconds);
  if (seconds < 3600) return fmt::format("{}m{}s", seconds / 60, seconds % 60);
  return fmt::format("{}h{}m{}s", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace

void health(const Context& context) {
  auto& world = context.exchange->world();
  const auto uptime = (world.now() - context.sandbox.started()) / 1s;
  world.record().issue(std::to_string(uptime));
  context.exchange->reply(json_response(
      200, {{"status", "ok"},
            {"version", "misfire"},
            {"gitCommit", "unknown"},
            {"buildTime", "unknown"},
            {"goVersion", "go1.25.0"},
            {"os", "linux"},
            {"arch", "amd64"},
            {"uptime", world.record().issue(go_duration(uptime))},
            {"uptimeSeconds", uptime},
            {"upgradeCount", context.sandbox.upgrades()},
            {"startedAt", world.record().issue(rfc3339(context.sandbox.started()))},
            {"lastUpgrade", {{"status", "idle"}, {"step", "none"}, {"version", ""}}}}));
}

void upgrade(const Context& context) {
  const auto version =
      field<std::string>(parse_object(context.request.body, "invalid request body"), "version");
  context.exchange->world().scheduler().after(500ms, [exchange = context.exchange] {
    exchange->restart_service({.graceful = true, .live_restore = true, .down = 100ms});
  });
  context.exchange->reply(json_response(
      200, {{"message", "Upgrade initiated. Process state saved. The server will upgrade shortly."},
            {"version", version.empty() ? "latest" : version}}));
}

}  // namespace misfire::blaxel
