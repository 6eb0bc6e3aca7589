#include "harness/clients/client_under_test.hpp"

#include <fmt/format.h>

#include "harness/base/time.hpp"
#include "harness/world/world.hpp"

namespace misfire {
namespace {

using namespace std::chrono_literals;

std::size_t attempts_in(const Ledger& ledger) {
  return std::max(ledger.calls.size(), ledger.connects.size());
}

std::size_t default_request_limit(const Ledger* fault_free, Duration now) {
  if (fault_free == nullptr) return 20'000;
  // Quick polling towards a deadline of some minutes is bounded, so it gets more room than a
  // tight loop or one that has gone on for long.
  const auto overtime = now - fault_free->ended.at;
  const bool may_have_deadline = overtime > 10s && overtime < 10min;
  return 2 * attempts_in(*fault_free) + (may_have_deadline ? 4000 : 1000);
}

}  // namespace

void Stop::check() const {
  if (interrupted != nullptr && *interrupted) throw Interrupted{};
  if (time_left() <= 0s) throw OutOfTime{};
}

bool Budget::stop_if_spent(World& world) const {
  stop_.check();
  const auto attempts = attempts_in(world.ledger());
  if (attempts > limits_.requests.value_or(default_request_limit(fault_free_, world.elapsed()))) {
    world.end(Ending::over_budget, fmt::format("was still trying after {} requests", attempts - 1));
    return true;
  }
  if (world.elapsed() > time()) {
    world.end(Ending::over_budget, fmt::format("had not ended after {}{}", format_duration(time()),
                                               waiting_clause(world)));
    return true;
  }
  return false;
}

std::string waiting_clause(World& world) {
  const auto awaited = world.awaited_replies();
  return awaited.empty() ? "" : ", waiting for " + awaited;
}

}  // namespace misfire
