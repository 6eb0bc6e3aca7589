// Advice that follows from what the client did, where that says more than the broken invariant
// does.
#pragma once

#include "harness/findings/blame.hpp"

namespace misfire {

// Replaces the first line of the violation's advice. The rest are settings that a scenario could
// have.
void fit_advice(Violation& violation, const Blame& blame, const Ledger& run);

}  // namespace misfire
