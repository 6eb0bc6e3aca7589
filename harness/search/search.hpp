// Tries every fault on every class of request, and then second faults where they are likeliest to
// matter.
#pragma once

#include <functional>

#include "harness/findings/outcome.hpp"
#include "harness/search/candidates.hpp"
#include "harness/search/suspects.hpp"

namespace misfire {

struct SearchOptions {
  std::size_t depth = 1;
  std::size_t random = 0;  // Further random plans, of up to four faults.
  FaultChoice faults{};
  std::size_t jobs = 1;
  Shard shard{};
  bool exhaustive = false;  // Every fault on every request, and no plan skipped.
  std::string identity{};   // What is being searched, so that only its own shards are merged.
  bool cold = false;        // No warm starts.
  // First faults with a higher priority are tried sooner. Their ranks stay the same.
  std::function<std::size_t(const Fault&)> priority{};
  // Told why some runs cannot start warm.
  std::function<void(const std::string&)> on_slow_start{};
  // Told, before the first plan, about how many will be run.
  std::function<void(std::size_t plans)> on_planned{};
  // If this is set, it gets each run whose fault fired, and no finding is made. Calls do not
  // overlap.
  std::function<void(const Trial&, const Rank&)> on_trial{};
  // Told of plans, over every pass, and then of the runs that confirm findings.
  OnProgress on_progress{};
};

// Adds to `outcome` what the plans that extend `root` break, shrunk and confirmed by a cold run.
// Invariants that `root` itself breaks are left to the caller.
void search(Trials& trials, const Trial& root, const SearchOptions& options, Outcome& outcome);

}  // namespace misfire
