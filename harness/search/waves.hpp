// The order in which the plans that extend one plan are run.
#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "harness/search/candidates.hpp"

namespace misfire {

// Candidates that one worker takes in order. A wave's persistent faults at one address share a
// branch, so that a client which retries for ever pays for that only once.
using Branch = std::vector<Candidate>;

// All that can extend one plan. Transient and persistent faults come in waves, one after the other,
// because what each shows decides which later ones run.
struct Waves {
  std::vector<std::vector<Branch>> list;
  std::set<std::size_t> outlasted;                   // Families.
  std::map<std::size_t, std::size_t> endless_after;  // By call: the position that ran over budget.

  explicit Waves(std::vector<Candidate> candidates) {
    std::map<std::size_t, std::size_t> branch_at;
    bool was_persistent = false;
    for (auto& candidate : candidates) {
      const bool persistent = candidate.fault.times == always;
      if (std::exchange(was_persistent, persistent) != persistent || list.empty()) {
        list.emplace_back();
        branch_at.clear();
      }
      auto& wave = list.back();
      const auto [entry, added] =
          branch_at.emplace(persistent ? candidate.call : candidate.position, wave.size());
      (added ? wave.emplace_back() : wave[entry->second]).push_back(std::move(candidate));
    }
  }
};

// Whether the client came back after the plan's last fault had passed. If it did not, the same
// fault with "times": "always" would have had nothing more to act on.
bool outlasted_last_fault(const Ledger& run);

}  // namespace misfire
