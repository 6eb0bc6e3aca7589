#include "harness/world/world.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"

namespace misfire {

World::World(const Providers& providers, Plan plan, std::uint64_t seed, Aims aims)
    : injector_(*this), seed_(seed) {
  constexpr std::size_t short_run = 8;
  ledger_.calls.reserve(short_run);
  ledger_.readings.reserve(short_run);
  ledger_.ids.reserve(short_run);
  for (const auto& spec : providers) servers_.emplace_back(*this, spec);
  for (std::size_t i = 0; i < plan.size(); ++i) {
    injector_.arm(std::move(plan[i]), i < aims.size() ? aims[i] : std::nullopt);
  }
  // A fault at 0s comes before the client's first move.
  while (scheduler_.next_due() == Duration::zero()) scheduler_.run_next();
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

void World::note(std::string_view actor, std::string text) {
  ledger_.notes.push_back({stamp(), actor, std::move(text)});
}

std::string World::issue(std::string id) {
  if (!id.empty()) ledger_.ids.push_back(id);
  return id;
}

int World::next_pid() {
  issue(std::to_string(++last_pid_));
  return last_pid_;
}

void World::mark_inconclusive(std::string reason) {
  constexpr std::size_t most_kept = 20;
  auto& inconclusive_reasons = ledger_.inconclusive_reasons;
  if (inconclusive_reasons.size() < most_kept &&
      std::ranges::find(inconclusive_reasons, reason) == inconclusive_reasons.end()) {
    inconclusive_reasons.push_back(std::move(reason));
  }
}

std::string World::awaited_replies() {
  std::vector<std::string> replies;
  for (auto& server : servers_) {
    for (auto& reply : server.unanswered()) replies.push_back(std::move(reply));
  }
  return fmt::format("{}", fmt::join(replies, " and "));
}

void World::end(Ending ending, std::string last_words) {
  // A command that takes no time is not left running.
  while (ending == Ending::finished && scheduler_.next_due() == now()) scheduler_.run_next();
  ledger_.ending = ending;
  ledger_.ended = stamp();
  ledger_.last_words = std::move(last_words);
}

}  // namespace misfire
