#include "harness/world/world.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"

namespace misfire {

World::World(const Providers& providers, Plan plan, const Conditions& conditions,
             ConnectTargets connect_targets)
    : WorldView(ledger_, conditions),
      injector_(*this, ledger_, [this](std::string_view name) -> Server& { return server(name); }) {
  constexpr std::size_t short_run = 8;
  ledger_.calls.reserve(short_run);
  ledger_.readings.reserve(short_run);
  ledger_.ids.reserve(short_run);
  for (const auto& spec : providers) servers_.emplace_back(*this, spec);
  for (std::size_t i = 0; i < plan.size(); ++i) {
    injector_.arm(std::move(plan[i]),
                  i < connect_targets.size() ? connect_targets[i] : std::nullopt);
  }
  // A fault at 0s comes before the client's first move.
  while (scheduler().next_due() == now()) scheduler().run_next();
}

World::~World() = default;

Server& World::server(std::string_view provider) {
  for (auto& server : servers_) {
    if (server.name() == provider) return server;
  }
  std::vector<std::string> names;
  for (const auto& server : servers_) names.emplace_back(server.name());
  throw InputError(unknown_name("provider", provider, names));
}

std::shared_ptr<Link> World::connect(std::string_view provider, LinkEnd& client) {
  auto& listener = server(provider);
  return listener.admit() ? listener.accept(client) : nullptr;
}

std::string World::awaited_replies() {
  std::vector<std::string> replies;
  for (auto& server : servers_) {
    for (auto& reply : server.unanswered()) replies.push_back(std::move(reply));
  }
  return fmt::format("{}", fmt::join(replies, " and "));
}

void World::end(Ending ending, std::string end_reason) {
  // A command that takes no time is not left running.
  while (ending == Ending::finished && scheduler().next_due() == now()) scheduler().run_next();
  ledger_.ending = ending;
  ledger_.ended = record().stamp();
  ledger_.end_reason = std::move(end_reason);
}

}  // namespace misfire
