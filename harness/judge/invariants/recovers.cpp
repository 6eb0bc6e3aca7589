#include <fmt/format.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/faults/plan.hpp"
#include "harness/judge/invariant.hpp"
#include "harness/judge/survival.hpp"

namespace misfire::checks {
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

void recovers(const Evidence& evidence, Judgement& judgement) {
  if (evidence.run.ending != Ending::finished ||
      std::ranges::none_of(evidence.claims, &ClaimPair::fell_short) || !must_succeed(evidence))
    return;
  for (const auto& pair : evidence.claims) {
    if (!pair.fell_short()) continue;
    const bool harmless = std::ranges::all_of(evidence.run.plan, [](const Fault& fault) {
      return kind_of(fault).harmless && kind_of(fault).fault_class != FaultClass::delay;
    });
    return judgement.violations.push_back(
        {fmt::format("{} failed where it must succeed: {}", pair.who(),
                     pair.run == nullptr ? "it reported no result" : printable(pair.run->text)),
         harmless ? "A read can end anywhere, even inside a character. Buffer until a whole unit "
                    "has arrived."
                  : "There is a safe way through this fault: wait, look up what happened, go on.",
         {},
         evidence.run.ended,
         "gives up"});
  }
}

}  // namespace misfire::checks
