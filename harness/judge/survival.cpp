#include "harness/judge/survival.hpp"

#include <algorithm>

#include "harness/faults/plan.hpp"

namespace misfire {
namespace {

// A command that did not start may have side effects for all that this run shows.
bool is_harmless_to_repeat(const Call& call, const Ledger& run) {
  if ((call.traits & trait::starts_command) == 0) return true;
  const auto is_its = [&](ExecutionId id) { return run[id].command == call.work(); };
  return std::ranges::count(run.executions, call.work(), &Execution::command) > 0 &&
         std::ranges::none_of(run.programs,
                              [&](const ProgramStart& program) {
                                return program.side_effects && is_its(program.execution);
                              }) &&
         std::ranges::none_of(run.file_changes, [&](const FileChange& change) {
           return change.kind == FileChange::Kind::appended && change.execution &&
                  is_its(*change.execution);
         });
}

}  // namespace

bool left_a_safe_way_on(const Ledger& run) {
  return !run.firings.empty() && std::ranges::all_of(run.firings, [&](const Firing& firing) {
    const auto& fault = run.plan[firing.fault];
    const auto& kind = kind_of(fault);
    if (fault.times == always || kind.destructive) return false;
    if (!firing.call) return kind.at_connect;
    const auto& call = run.calls[*firing.call];
    return !call.permanent_error &&
           (kind.at_connect || call.retry_after || is_harmless_to_repeat(call, run));
  });
}

bool success_demanded(const Rules& rules, const Ledger& run) {
  if (rules.survives_transient_faults && left_a_safe_way_on(run)) return true;
  const auto& plan = run.plan;
  for (const auto& firing : run.firings) {
    if (firing.fault >= rules.own_faults && firing.call && run.calls[*firing.call].permanent_error)
      return false;
  }
  for (auto i = rules.own_faults; i < plan.size(); ++i) {
    if (plan[i].times == always || kind_of(plan[i]).destructive) return false;
  }
  return rules.succeeds == true;
}

}  // namespace misfire
