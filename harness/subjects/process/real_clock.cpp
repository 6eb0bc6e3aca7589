// Runs a child program with the world's clock tied to the wall's. This is the one place where real
// time reaches a ledger, which is why such runs do not replay exactly.
#include <fmt/format.h>

#include "harness/subjects/process/clocks.hpp"

namespace misfire {
namespace {

using namespace std::chrono_literals;

// Waiting proves no hang unless the scenario has said how long is too long.
bool stop_if_tired_of_waiting(const Stage& stage) {
  const auto* fault_free = stage.budget.fault_free();
  const auto patience = fault_free == nullptr ? 10min : 2 * fault_free->ended.at + 1min;
  if (stage.budget.limits().time || stage.world.now() < patience) return false;
  const auto waited = fmt::format("had not ended after {}s on the real clock{}", patience / 1s,
                                  waiting_clause(stage.world));
  stage.world.mark_inconclusive(fmt::format(
      "the client {}. If that is a hang, set \"limits\": {{\"time\": ...}} in a scenario", waited));
  stage.world.end(Ending::over_budget, waited);
  return true;
}

}  // namespace

bool Stage::stop_if_spent(const Child& child) const {
  if (child.output().size() <= output_limit) return budget.stop_if_spent(world);
  const auto flood = fmt::format("printed more than the limit of {} MiB", output_limit >> 20);
  world.mark_inconclusive("the client " + flood);
  world.end(Ending::over_budget, flood);
  return true;
}

Exit run_on_real_clock(const Stage& stage, const Launch& launch) {
  auto& scheduler = stage.world.scheduler();
  Child child(launch);
  const auto start = std::chrono::steady_clock::now();
  child.release();
  const auto catch_up = [&] {
    const Duration now = std::chrono::steady_clock::now() - start;
    while (scheduler.next_due().value_or(Duration::max()) <= now) scheduler.run_next();
    scheduler.advance_towards(now);
  };
  std::vector<pollfd> descriptors;
  while (!child.status() && !stage.stop_if_spent(child) && !stop_if_tired_of_waiting(stage)) {
    descriptors.clear();
    stage.bridge.add_descriptors(descriptors);
    child.add_descriptors(descriptors);
    const auto next = scheduler.next_due().value_or(Duration::max()) - scheduler.now();
    wait_for(descriptors, std::min<Duration>(next, stage.bridge.pacing() ? 200us : 100ms));
    catch_up();
    child.pump();
    stage.bridge.pump();
  }
  // What the client sent just before it ended still counts.
  while (child.status() && stage.bridge.pump() && !stage.budget.stop_if_spent(stage.world))
    continue;
  return Exit::of(child);
}

}  // namespace misfire
