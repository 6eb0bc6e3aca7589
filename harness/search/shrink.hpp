#pragma once

#include "harness/search/trials.hpp"

namespace misfire {

// Returns the trial with the fewest, simplest faults that still breaks the same invariant for the
// same subject, starting from one that does. The first `fixed` faults stay as they are.
Trial shrink(const Trials& trials, Trial failing, const Violation& violation, std::size_t fixed,
             std::size_t own_faults, const std::function<bool(const Trial&)>& is_alike = nullptr);

}  // namespace misfire
