#include "harness/judge/failed_commands.hpp"

#include <algorithm>

namespace misfire {

bool reports_a_failed_command(const Evidence& evidence) {
  const auto stays_failed = [](const Starts& starts) {
    return !starts.run.empty() && failed_for_real(starts, starts.run.back());
  };
  if (std::ranges::none_of(evidence.programs, stays_failed)) return false;
  // After another fault, added lines may be about that one.
  const bool only_fault = evidence.run.firings.size() == 1;
  return std::ranges::any_of(evidence.claims, [&](const ClaimPair& pair) {
    if (!pair.both_ok()) return false;
    const auto difference =
        compare_answers(evidence, answer_of_claim(evidence.fault_free, *pair.fault_free));
    return !difference.missing.empty() || (only_fault && !difference.extra.empty());
  });
}

}  // namespace misfire
