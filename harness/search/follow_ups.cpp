#include "harness/search/follow_ups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/faults/plan.hpp"

namespace misfire {
namespace {

std::string request_of(const Call& call, const Reference& reference) {
  return fmt::format("{} {}", call.operation->name, subject_of(call, reference));
}

// The client noticed the failure. Does it still, if it hears of it by another way?
FollowUp about_a_failed_command(const Ledger& run, std::size_t start) {
  FollowUp follow_up{describe(run.plan.back()), {}};
  std::set<const Operation*> seen;
  for (auto i = run.calls.size(); i-- > start;) {
    const auto& call = run.calls[i];
    // The last request of each operation is the one that brings the news. So may any stream that
    // names no command, such as one of events.
    const bool may_tell =
        call.command == run.calls[start].command || (call.command.empty() && call.shape.streamed);
    if (may_tell && seen.insert(call.operation).second) follow_up.calls.insert(i);
  }
  return follow_up;
}

}  // namespace

std::optional<FollowUp> follow_up_of(const Trial& trial, const Reference& reference) {
  const auto& run = trial.ledger;
  const auto& fault = run.plan.back();
  const auto firing = std::ranges::find(run.firings, run.plan.size() - 1, &Firing::fault);
  if (firing == run.firings.end() || fault.times == always || run.ending != Ending::finished)
    return std::nullopt;
  const bool succeeded = std::ranges::all_of(run.claims, &Claim::ok);
  if (kind_of(fault).changes_outcome && !succeeded)
    return about_a_failed_command(run, firing->call.value());
  const auto* faulted =
      firing->call ? &run.calls[*firing->call] : first_target(fault, reference.fault_free());
  if (faulted == nullptr || (firing->call && !faulted->damaged)) return std::nullopt;

  std::map<std::string, int> baseline;
  for (const auto& call : reference.fault_free().calls) ++baseline[request_of(call, reference)];
  const auto faulted_request = request_of(*faulted, reference);
  FollowUp follow_up{fmt::format("{} {}", faulted_request, took_effect(fault)), {}};
  std::set<std::string> seen;
  for (std::size_t i = 0; i < run.calls.size(); ++i) {
    const auto& call = run.calls[i];
    const auto request = request_of(call, reference);
    // The next request may come from an error handler, though the fault-free run has one like it.
    const bool is_next = i > 0 && &run.calls[i - 1] == faulted;
    const bool recovers =
        --baseline[request] < 0 || request == faulted_request || (is_next && succeeded);
    // On the way to a loud failure, only starting a command can still do harm.
    const bool matters = succeeded || (call.traits & trait::starts_command) != 0;
    if (call.asked.order < firing->stamp.order || call.damaged || !recovers || !matters ||
        !seen.insert(request).second)
      continue;
    follow_up.path += fmt::format("\n{} {}", request, call.failed());
    follow_up.calls.insert(i);
  }
  return follow_up.calls.empty() ? std::nullopt : std::optional(std::move(follow_up));
}

std::vector<Candidate> second_faults(const Trial& trial, const FollowUp& follow_up,
                                     const RequestClasses& classes, const FaultChoice& choice) {
  const bool command_fails = kind_of(trial.ledger.plan.back()).changes_outcome;
  auto candidates = candidates_in(trial.ledger, classes, choice).list;
  std::erase_if(candidates, [&](const Candidate& candidate) {
    const auto& kind = kind_of(candidate.fault);
    if (!follow_up.calls.contains(candidate.call) || candidate.fault.times == always) return true;
    if (!command_fails) return !kind.on_recovery || !candidate.leads;
    return !took_effect(candidate.fault) || kind.changes_outcome || kind.harmless ||
           (!candidate.leads && kind.fault_class != FaultClass::outage);
  });
  return candidates;
}

}  // namespace misfire
