// Pairs what happened in a run with its counterpart in the fault-free run.
#pragma once

#include <string>
#include <vector>

#include "harness/history/ledger.hpp"

namespace misfire {

struct ClaimPair {
  const Claim* fault_free = nullptr;
  const Claim* run = nullptr;  // Null if the run made no such claim.

  // "the client", or `call "deploy"`.
  std::string who() const;
};

// One pair for each fault-free claim, matched by name and then by order.
std::vector<ClaimPair> pair_claims(const Ledger& fault_free, const Ledger& run);

// Whether the client ended and owned up to no failure. Effects cannot be traced to one call of
// several, so they are held against the client only then.
bool claims_full_success(const Ledger& fault_free, const Ledger& run);

// Whether the guest died, and an empty one answers under its name.
bool was_replaced(const Ledger& ledger, GuestId guest);

// The starts of one command in both runs.
struct Starts {
  std::vector<const ProgramStart*> fault_free;
  std::vector<const ProgramStart*> run;

  const ProgramStart& example() const { return *(run.empty() ? fault_free : run).front(); }
  bool falls_short() const { return run.size() < fault_free.size(); }
};

// Commands that differ only in generated tokens count as one.
std::vector<Starts> pair_starts(const Ledger& fault_free, const Ledger& run);

// A command that only this run has, and that differs from a usual one just in its numbers or by
// added flags. It may be a retry or a rollback, and only the scenario can say which.
struct LookAlike {
  const Starts* usual = nullptr;
  const ProgramStart* other = nullptr;
};

std::vector<LookAlike> look_alikes(const std::vector<Starts>& all);

inline constexpr std::string_view one_command_advice =
    "If they are one command, match both with a rule that has \"one_command\": true";

}  // namespace misfire
