#include "harness/clients/run/run_context.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace misfire {

void RunContext::stop_for(const files::CannotKeepPrivate& what) const {
  world.record().mark_inconclusive(
      "not_private",
      fmt::format(
          "misfire cannot keep private {}, so it stopped the run first. --allow-write PATH lets a "
          "client's changes reach the real files",
          what.what()));
  world.end(Ending::over_budget, "was stopped");
}

bool RunContext::stop_if_spent() const {
  // A run that must be made again goes on for a moment, to learn of other such files at once.
  constexpr auto time_to_learn = std::chrono::milliseconds(300);
  if (turn.was_missed() || (view.must_run_again() && view.inexact_for() > time_to_learn))
    throw RunAgain{};
  if (child.output().size() <= output_limit) return budget.stop_if_spent(world);
  const auto flood = fmt::format("printed more than the limit of {} MiB", output_limit >> 20);
  world.record().mark_inconclusive("over_limit", "the client " + flood);
  world.end(Ending::over_budget, flood);
  return true;
}

Duration RunContext::end_of_grace() const {
  return std::min(world.now() + background_grace, start + budget.time());
}

bool RunContext::fake_is_due_by(Duration moment) const {
  return bridge.has_connections() &&
         world.scheduler().next_due().value_or(Duration::max()) <= moment;
}

void RunContext::take_last_requests() const {
  // A process that is still running may never stop sending.
  if (!child.tree_ended()) return;
  while ((bridge.pump() || bridge.release(/*by_content=*/true)) && !budget.stop_if_spent(world))
    continue;
}

}  // namespace misfire
