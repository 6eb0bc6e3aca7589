// Tries every fault at every address, and groups what breaks by cause.
#pragma once

#include <functional>

#include "harness/search/candidates.hpp"
#include "harness/search/outcome.hpp"
#include "harness/search/trials.hpp"

namespace misfire {

struct SearchOptions {
  std::size_t depth = 1;
  std::size_t random = 0;  // Further random plans, of up to four faults.
  FaultChoice faults{};
  std::size_t jobs = 1;
};

// Adds to `outcome` what the plans that extend `root` break, shrunk and confirmed by a replay.
// Invariants that `root` itself breaks are left to the caller.
void search(const Trials& trials, const Trial& root, const SearchOptions& options,
            Outcome& outcome);

Finding make_finding(const Trials& trials, const Trial& trial, const Violation& violation,
                     std::size_t own_faults);

// Adds `finding`, or counts it towards the one with the same invariant and cause.
void merge_finding(std::vector<Finding>& findings, Finding finding);

}  // namespace misfire
