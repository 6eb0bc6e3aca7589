#include "harness/judge/invariant.hpp"

#include <algorithm>

namespace misfire {

const std::vector<Invariant>& invariants() {
  static const std::vector<Invariant> table{
      {"at_most_once", "No command with side effects starts more often than in the fault-free run",
       checks::at_most_once},
      {"complete_read", "A claimed success carries the fault-free answer", checks::complete_read},
      {"truthful_outcome",
       "Success is claimed only if the fault-free run succeeded, its commands ran and its writes "
       "are whole",
       checks::truthful_outcome},
      {"no_leak", "A claimed success leaves nothing behind that the fault-free run does not",
       checks::no_leak},
      {"bounded_time", "The client ends: no hang and no endless retrying", checks::bounded_time},
      {"polite_retry", "Retries are spaced or few, obey Retry-After and follow no permanent error",
       checks::polite_retry},
      {"recovers", "The client succeeds where the scenario says it must, and always under rechunk",
       checks::recovers},
  };
  return table;
}

std::vector<std::string> invariant_names() {
  std::vector<std::string> names;
  for (const auto& invariant : invariants()) names.emplace_back(invariant.name);
  return names;
}

const Violation* Judgement::find(std::string_view invariant) const {
  const auto found = std::ranges::find(violations, invariant, &Violation::invariant);
  return found == violations.end() ? nullptr : &*found;
}

Judgement judge(const Evidence& evidence) {
  Judgement judgement{{}, evidence.run.warnings};
  for (const auto& invariant : invariants()) {
    if (auto violation = invariant.check(evidence, judgement.warnings)) {
      violation->invariant = invariant.name;
      judgement.violations.push_back(std::move(*violation));
    }
  }
  return judgement;
}

}  // namespace misfire
