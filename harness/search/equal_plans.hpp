// Plans that cannot differ from one that the search has already tried, and so need no run.
#pragma once

#include "harness/search/candidates.hpp"
#include "harness/search/trials.hpp"

namespace misfire {

// Removes each candidate that would put the same on the wire as an earlier one. Returns how many.
std::size_t remove_equals(std::vector<Candidate>& candidates, const Experiment& experiment);

// Whether the client came back after the plan's last fault had passed. If it did not, the same
// fault with "times": "always" would have had nothing more to act on.
bool outlasted_last_fault(const Ledger& run);

}  // namespace misfire
