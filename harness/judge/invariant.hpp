// Invariants hold a run's claims against its ledger and against the fault-free run.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/judge/comparison.hpp"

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
  std::optional<bool> succeeds;            // False: the fault-free run is meant to fail.
  std::vector<Survival> survives;
  // The scenario's own faults come first in a plan; the search added the rest.
  std::size_t own_faults = SIZE_MAX;
};

struct Evidence {
  const Ledger& fault_free;
  const Ledger& run;
  const Rules& rules;
  std::vector<Starts> starts = pair_starts(fault_free, run);
};

struct Violation {
  std::string message;
  std::string advice{};
  std::vector<std::string> details{};
  std::optional<Stamp> culprit{};  // The event to point at.
  std::string mark{};
  bool hidden = false;      // No client could have noticed the loss.
  std::string invariant{};  // Filled in by `judge`.
};

using Warnings = std::vector<std::string>;

struct Invariant {
  std::string_view name;
  std::string_view holds_when;
  std::optional<Violation> (*check)(const Evidence&, Warnings&);
};

const std::vector<Invariant>& invariants();
std::vector<std::string> invariant_names();

struct Judgement {
  std::vector<Violation> violations;
  Warnings warnings;

  const Violation* find(std::string_view invariant) const;
};

Judgement judge(const Evidence& evidence);

// Whether `"succeeds": true` binds the client in `run`. It cannot be held to it under a fault that
// the search added, if that fault never clears, is a permanent error or destroys work.
bool success_demanded(const Rules& rules, const Ledger& run);

namespace checks {
std::optional<Violation> at_most_once(const Evidence& evidence, Warnings& warnings);
std::optional<Violation> complete_read(const Evidence& evidence, Warnings& warnings);
std::optional<Violation> truthful_outcome(const Evidence& evidence, Warnings& warnings);
std::optional<Violation> no_leak(const Evidence& evidence, Warnings& warnings);
std::optional<Violation> bounded_time(const Evidence& evidence, Warnings& warnings);
std::optional<Violation> polite_retry(const Evidence& evidence, Warnings& warnings);
std::optional<Violation> recovers(const Evidence& evidence, Warnings& warnings);
}  // namespace checks

}  // namespace misfire
