// Invariants hold a run's claims against its ledger and against the fault-free run.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/judge/evidence.hpp"

namespace misfire {

struct Violation {
  std::string message;
  std::string advice{};
  std::vector<std::string> details{};
  std::optional<Stamp> culprit{};  // The event to point at.
  std::string mark{};
  std::string subject{};    // The command or file, if it is not what the faulted request names.
  bool hidden = false;      // No client could have noticed the loss.
  std::string invariant{};  // Filled in by `judge`.
  bool is_a_note = false;   // A weakness that many teams accept.
};

// An invariant holds if it adds nothing to the first two of these.
struct Judgement {
  std::vector<Violation> violations;
  // What could not be judged, and the scenario line that settles it.
  std::vector<Remark> unknowns;
  std::vector<Remark> warnings;
  std::vector<std::string> notes{};

  const Violation* find(std::string_view invariant) const;
  // The one with the same invariant and subject.
  const Violation* find(const Violation& like) const;
};

struct Invariant {
  std::string_view name;
  std::string_view holds_when;
  void (*check)(const Evidence&, Judgement&);
  // Breaking it is no fault of the client's if the protocol hid the loss.
  bool about_losses = false;
};

const std::vector<Invariant>& invariants();
std::vector<std::string> invariant_names();

Judgement judge(const Evidence& evidence);
// Whether one of the plan's first faults lost something that no client could have noticed.
bool protocol_hid_a_loss(const Ledger& run, std::size_t among_first = SIZE_MAX);

struct Trial {
  Ledger ledger;
  // Empty if the ledger is inconclusive: such a run proves nothing either way.
  Judgement judgement;
  bool has_stacks = false;

  bool fired(std::size_t fault) const;
  bool all_fired() const;
};

// The first `own_faults` of the plan are the scenario's.
Trial judged(Ledger ledger, const Reference& reference, Rules rules,
             std::size_t own_faults = SIZE_MAX);

}  // namespace misfire
