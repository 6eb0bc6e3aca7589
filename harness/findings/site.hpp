// Finds the user's line that is at fault.
#pragma once

#include "harness/findings/blame.hpp"
#include "harness/findings/outcome.hpp"

namespace misfire {

// The stack of what the plan's first fault to fire hit, which the fault-free run shows. Null if
// there is none.
const Stack* stack_of_first_target(const Ledger& run, const Reference& reference);

// Gives `finding` its site and frames. Returns false if that takes a run with stacks, and this is
// none.
bool locate(Finding& finding, const Blame& blame, const Ledger& run, const Reference& reference);
// Runs with equal keys show one mistake at one place, so only one of them need be run with stacks.
std::string location_key(const Trial& trial, const Violation& violation,
                         const Reference& reference);

// The library function that made both attempts in one call of the user's, if one did.
const StackFrame* library_that_retried(const Blame& blame);

}  // namespace misfire
