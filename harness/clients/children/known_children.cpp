#include "harness/clients/children/known_children.hpp"

#include <algorithm>

#include "harness/faults/plan.hpp"

namespace misfire {
namespace {

// Only a forecast, which saves an attempt. A replay still checks all that it hears.
bool is_likely_to_hit(const Fault& fault, const ChildRecording& child, const Ledger& so_far) {
  const auto count_in = [&](const std::vector<Call>& calls) {
    return std::ranges::count_if(calls, [&](const Call& call) { return addresses(fault, call); });
  };
  const auto own = count_in(child.requests);
  if (own == 0) return false;
  const auto before = count_in(so_far.calls);
  return before + own >= fault.nth &&
         (fault.times == always || before + 1 < std::int64_t{fault.nth} + fault.times);
}

}  // namespace

KnownChildren children_that_agree(KnownChildren first, const KnownChildren& second) {
  std::erase_if(first, [&](const auto& entry) {
    const auto other = second.find(entry.first);
    return other == second.end() ||
           !std::ranges::equal(entry.second, other->second, &ChildRecording::agrees_with);
  });
  return first;
}

std::vector<const ChildRecording*> ChildReplays::for_start(std::uint64_t key, std::size_t nth,
                                                           const Ledger& so_far) const {
  const auto found = known_.find(key);
  const auto requests = so_far.calls.size();
  if (found == known_.end() || nth >= found->second.size() || requests >= none_after_ ||
      requests == diverged_after_)
    return {};
  const auto& likeliest = found->second[nth];
  if (std::ranges::any_of(so_far.plan, [&](const Fault& fault) {
        return is_likely_to_hit(fault, likeliest, so_far);
      }))
    return {};
  // An attempt that failed early may have left the world one step behind.
  std::vector recordings{&likeliest};
  if (nth > 0) recordings.push_back(&found->second[nth - 1]);
  return recordings;
}

// If a second child diverges, the fault has changed the world for good.
void ChildReplays::note(const ChildDiverged& divergence) {
  if (diverged_after_) {
    none_after_ = std::min(divergence.requests_before, none_after_ - 1);
  } else {
    diverged_after_ = divergence.requests_before;
  }
}

}  // namespace misfire
