#include "harness/search/waves.hpp"

#include <algorithm>

#include "harness/faults/plan.hpp"

namespace misfire {

bool outlasted_last_fault(const Ledger& run) {
  const auto& fault = run.plan.back();
  if (!kind_of(fault).at_connect) {
    return std::ranges::count_if(run.calls, [&](auto& call) { return addresses(fault, call); }) >
           fault.nth;
  }
  const auto firing = std::ranges::find(run.firings, run.plan.size() - 1, &Firing::fault);
  return firing != run.firings.end() &&
         std::ranges::any_of(run.connects, [&](const ConnectAttempt& attempt) {
           return !attempt.refused && attempt.stamp.order > firing->stamp.order;
         });
}

}  // namespace misfire
