#include "harness/subjects/process/clocks.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace misfire {

bool Stage::stop_if_spent() const {
  if (child.output().size() <= output_limit) return budget.stop_if_spent(world);
  const auto flood = fmt::format("printed more than the limit of {} MiB", output_limit >> 20);
  world.record().mark_inconclusive("the client " + flood);
  world.end(Ending::over_budget, flood);
  return true;
}

Duration Stage::end_of_grace() const {
  return std::min(world.now() + background_grace, start + budget.time());
}

bool Stage::fake_is_due_by(Duration moment) const {
  return bridge.has_connections() &&
         world.scheduler().next_due().value_or(Duration::max()) <= moment;
}

void Stage::take_last_requests() const {
  // A process that is still running may never stop sending.
  if (!child.tree_ended()) return;
  while (bridge.pump() && !budget.stop_if_spent(world)) continue;
}

}  // namespace misfire
