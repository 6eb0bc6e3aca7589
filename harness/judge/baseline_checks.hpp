// Whether the fault-free run can serve as the specification, and how much it can show.
#pragma once

#include <string>
#include <vector>

#include "harness/judge/evidence.hpp"

namespace misfire {

// `reason`, and below it the end of what a program printed.
std::string with_last_lines(std::string reason, std::string_view output);

// Why it cannot. `variables` are those in which a client finds the fakes.
std::vector<Remark> baseline_problems(const Ledger& fault_free, const Rules& rules,
                                      const Texts& variables);
// The same, from a second fault-free run.
std::vector<Remark> disagreements(const Reference& reference, const Rules& rules);
// Whether `run` equals the fault-free run in all that the second fault-free run does, and differs
// from it no more than that one may. The control runs `again` and `noise` must have been made.
bool passes_for_fault_free(const Ledger& run, const Reference& reference, const Rules& rules);
// Why a search would test less than its user may think.
std::vector<Remark> blind_spots(const Reference& reference, const Rules& rules);

}  // namespace misfire
