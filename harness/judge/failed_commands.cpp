#include "harness/judge/failed_commands.hpp"

#include <algorithm>

#include "harness/base/strings.hpp"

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
    // Data that is merely missing tells nobody why.
    const bool has_new_words =
        std::ranges::any_of(difference.extra, [](auto& line) { return !trim(line).empty(); });
    return difference.lacks_own_words ||
           (has_new_words && (only_fault || !difference.missing.empty()));
  });
}

}  // namespace misfire
