#include <fmt/format.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/faults/plan.hpp"
#include "harness/judge/invariant.hpp"

namespace misfire {

bool success_demanded(const Rules& rules, const Ledger& run) {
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

namespace checks {
namespace {

bool covers(const Survival& survival, const Fault& fault, const Ledger& run, const Firing& firing) {
  if ((!survival.on.empty() && survival.on != fault.on) ||
      (!survival.fault.empty() && survival.fault != fault.fault) ||
      (fault.times == always && !survival.even_persistent)) {
    return false;
  }
  if (survival.match.empty()) return true;
  if (!firing.call) return false;
  return addresses({.on = fault.on, .match = survival.match}, run.calls[*firing.call]);
}

bool must_succeed(const Evidence& evidence) {
  const auto& run = evidence.run;
  if (success_demanded(evidence.rules, run)) return true;
  return !run.firings.empty() && std::ranges::all_of(run.firings, [&](const Firing& firing) {
    const auto& fault = run.plan[firing.fault];
    return firing.avoided || kind_of(fault).harmless ||
           std::ranges::any_of(evidence.rules.survives, [&](const Survival& survival) {
             return covers(survival, fault, run, firing);
           });
  });
}

}  // namespace

std::optional<Violation> recovers(const Evidence& evidence, Warnings& /*warnings*/) {
  if (evidence.run.ending != Ending::finished || !must_succeed(evidence)) return std::nullopt;
  for (const auto& pair : pair_claims(evidence.fault_free, evidence.run)) {
    if (!pair.fault_free->ok || (pair.run != nullptr && pair.run->ok)) continue;
    const bool harmless = std::ranges::all_of(
        evidence.run.plan, [](const Fault& fault) { return kind_of(fault).harmless; });
    return Violation{
        fmt::format("{} failed where it must succeed: {}", pair.who(),
                    pair.run == nullptr ? "it reported no result" : printable(pair.run->text)),
        harmless ? "A read can end anywhere, even inside a character. Buffer until a whole unit "
                   "has arrived."
                 : "There is a safe way through this fault: wait, look up what happened, go on.",
        {},
        evidence.run.ended,
        "gives up"};
  }
  return std::nullopt;
}

}  // namespace checks
}  // namespace misfire
