#include "harness/judge/invariant.hpp"

#include <algorithm>

#include "harness/faults/plan.hpp"

namespace misfire {

// Each is in the file of its name, in invariants/.
namespace checks {
void at_most_once(const Evidence& evidence, Judgement& judgement);
void complete_read(const Evidence& evidence, Judgement& judgement);
void truthful_outcome(const Evidence& evidence, Judgement& judgement);
void no_leak(const Evidence& evidence, Judgement& judgement);
void bounded_time(const Evidence& evidence, Judgement& judgement);
void polite_retry(const Evidence& evidence, Judgement& judgement);
void recovers(const Evidence& evidence, Judgement& judgement);
}  // namespace checks

bool protocol_hid_a_loss(const Ledger& run, std::size_t among_first) {
  return std::ranges::any_of(run.firings, [&](const Firing& firing) {
    const auto hides = kind_of(run.plan[firing.fault]).hides;
    if (firing.fault >= among_first || hides == nullptr || !firing.call) return false;
    const auto& call = run.calls[*firing.call];
    const auto is_running = [&](const Execution& line) {
      return !line.end || line.end->stamp.order > call.asked.order;
    };
    // A fake stops writing when the fault breaks in. But the output of what had already ended would
    // have come all at once, and so leaves no running command to ask about.
    const bool was_all_there =
        !call.shape.ended && (call.traits & (trait::output | trait::reads_data)) != 0 &&
        !run.executions.empty() && std::ranges::none_of(run.executions, is_running);
    if (!was_all_there) return hides(call, firing.stamp.at);
    auto finished = call;
    finished.shape.ended = call.asked.at;
    return hides(finished, firing.stamp.at);
  });
}

const std::vector<Invariant>& invariants() {
  static const std::vector<Invariant> table{
      {"at_most_once", "No command with side effects starts more often than in the fault-free run",
       checks::at_most_once},
      {"complete_read", "A claimed success carries the fault-free answer", checks::complete_read,
       true},
      {"truthful_outcome",
       "Success is claimed only if the fault-free run succeeded, its commands ran and its writes "
       "are whole",
       checks::truthful_outcome, true},
      {"no_leak",
       "The client leaves nothing behind that the fault-free run does not, if it could have "
       "removed it",
       checks::no_leak},
      {"bounded_time", "The client ends: no hang and no endless retrying", checks::bounded_time},
      {"polite_retry", "Retries are spaced or few, obey Retry-After and follow no permanent error",
       checks::polite_retry},
      {"recovers", "The client succeeds where the scenario says it must, and always under rechunk",
       checks::recovers},
  };
  return table;
}

std::vector<std::string> invariant_names() {
  std::vector<std::string> names;
  for (const auto& invariant : invariants()) names.emplace_back(invariant.name);
  return names;
}

const Violation* Judgement::find(std::string_view invariant) const {
  const auto found = std::ranges::find(violations, invariant, &Violation::invariant);
  return found == violations.end() ? nullptr : &*found;
}

const Violation* Judgement::find(const Violation& like) const {
  const auto found = std::ranges::find_if(violations, [&](const Violation& violation) {
    return violation.invariant == like.invariant && violation.subject == like.subject;
  });
  return found == violations.end() ? nullptr : &*found;
}

Judgement judge(const Evidence& evidence) {
  Judgement judgement{.violations = {}, .unknowns = {}, .warnings = evidence.run.warnings};
  for (const auto& invariant : invariants()) {
    invariant.check(evidence, judgement);
    for (auto& violation : judgement.violations) {
      if (!violation.invariant.empty()) continue;
      violation.invariant = invariant.name;
      violation.hidden =
          violation.hidden || (invariant.about_losses && protocol_hid_a_loss(evidence.run));
    }
  }
  if (evidence.rules.is_strict) return judgement;
  for (const auto& violation : judgement.violations) {
    if (violation.is_a_note) judgement.notes.push_back(violation.message);
  }
  std::erase_if(judgement.violations, std::mem_fn(&Violation::is_a_note));
  return judgement;
}

bool Trial::fired(std::size_t fault) const {
  return std::ranges::find(ledger.firings, fault, &Firing::fault) != ledger.firings.end();
}

bool Trial::all_fired() const {
  for (std::size_t i = 0; i < ledger.plan.size(); ++i) {
    if (!fired(i)) return false;
  }
  return true;
}

Trial judged(Ledger ledger, const Reference& reference, Rules rules, std::size_t own_faults) {
  Trial trial{std::move(ledger), {}};
  rules.own_faults = own_faults;
  if (trial.ledger.inconclusive_reasons.empty())
    trial.judgement = judge({reference, trial.ledger, rules});
  return trial;
}

}  // namespace misfire
