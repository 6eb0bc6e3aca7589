// One run beside the fault-free run: all that an invariant looks at.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/judge/reference.hpp"
#include "harness/judge/starts.hpp"

namespace misfire {

// Faults that the client must ride out. An empty field matches anything.
struct Survival {
  std::string on{};
  std::string fault{};
  std::string match{};
  bool even_persistent = false;
};

// What a scenario adds to the invariants.
struct Rules {
  std::vector<std::string> ignored_lines;  // Globs.
  std::vector<std::string> ignored_files;  // Globs.
  std::optional<bool> succeeds;            // False: the fault-free run is meant to fail.
  std::vector<Survival> survives;
  bool survives_transient_faults = false;
  bool is_strict = false;  // Notes are violations.
  // The scenario's own faults come first in a plan; the search added the rest.
  std::size_t own_faults = SIZE_MAX;

  bool ignores_file(const std::string& path) const;
};

struct ClaimPair {
  const Claim* fault_free = nullptr;
  const Claim* run = nullptr;  // Null if the run made no such claim.

  // "the client", or `call "deploy"`.
  std::string who() const;
  bool both_ok() const { return fault_free->ok && run != nullptr && run->ok; }
  bool fell_short() const { return fault_free->ok && !both_ok(); }
};

// One pair for each fault-free claim, matched by name and then by order.
std::vector<ClaimPair> pair_claims(const Ledger& fault_free, const Ledger& run);

class Evidence {
 public:
  Evidence(const Reference& reference, const Ledger& run, const Rules& rules);

  // A command or a path, with its noise masked if this run has any to mask.
  std::string name_of(std::string_view kind, std::string_view text) const;
  // A command for a message. In a long one, noise gives way to the words that tell it from others.
  std::string shown(std::string_view command) const;
  // Whether the client ended and owned up to no failure.
  bool claims_full_success() const;

  const Reference& reference;
  const Ledger& fault_free;
  const Ledger& run;
  const Rules& rules;
  const bool has_new_names;
  const std::vector<ClaimPair> claims;
  const std::vector<Starts> programs;
};

// Whether the guest died, and an empty one answers under its name.
bool was_replaced(const Ledger& ledger, GuestId guest);
// What a call is about, with its noise masked.
std::string subject_of(const Call& call, const Reference& reference);

// The request that led to a fact. Null if there was none before it.
const Call* last_call_before(Stamp stamp, const Ledger& ledger);

}  // namespace misfire
