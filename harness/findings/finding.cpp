// From a judged run to findings.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/faults/plan.hpp"
#include "harness/findings/advice.hpp"
#include "harness/findings/site.hpp"
#include "harness/history/transcript.hpp"
#include "harness/judge/survival.hpp"

namespace misfire {
namespace {

std::string never_fired(const Fault& fault, const Ledger& ledger) {
  auto reason = describe(fault) + " never fired: ";
  if (is_timed(fault)) return reason + "the client had ended by then";
  if (ledger.calls.empty()) return reason + "the client made no request";
  const auto matching =
      std::ranges::count_if(ledger.calls, [&](const Call& call) { return addresses(fault, call); });
  if (matching >= fault.nth)
    return reason + "the request came, but gave this fault nothing to act on";
  std::set<std::string_view> operations;
  std::set<std::string> subjects;
  for (const auto& call : ledger.calls) {
    operations.insert(call.operation->name);
    const auto& subject = call.subject();
    if (call.operation->name == fault.on && !subject.empty() && subjects.size() < 5)
      subjects.insert('"' + printable(subject, 60) + '"');
  }
  reason += counted(matching, "request") + " matched it. The client used ";
  if (fault.match.empty() || subjects.empty())
    return fmt::format("{}{}", reason, fmt::join(operations, ", "));
  return fmt::format("{}{} for {}", reason, fault.on, fmt::join(subjects, ", "));
}

// The request that the plan's last fault is about.
const Call* faulted_call(const Ledger& ledger, const Ledger& fault_free) {
  const auto firing = std::ranges::find(ledger.firings, ledger.plan.size() - 1, &Firing::fault);
  if (firing != ledger.firings.end() && firing->call) return &ledger.calls[*firing->call];
  return first_target(ledger.plan.back(), fault_free);
}

}  // namespace

Finding outline_finding(const Trial& trial, const Violation& violation,
                        const Reference& reference) {
  const auto& ledger = trial.ledger;
  Finding finding{violation, ledger.plan, {}, {}};
  finding.subject = violation.subject;
  finding.mistake = blame_for(trial, violation, reference).mistake;
  if (!ledger.plan.empty()) {
    finding.cause = ledger.plan.back().on;
    finding.classes.emplace(to_string(kind_of(ledger.plan.back()).fault_class));
    const auto* call = faulted_call(ledger, reference.fault_free());
    if (finding.subject.empty() && call != nullptr) finding.subject = subject_of(*call, reference);
  }
  // So a finding is the same one with another value, in another shard or on another day.
  finding.secrets = secrets_in(ledger);
  finding.subject = reference.secrets().with(finding.secrets).hide(finding.subject);
  if (violation.hidden) finding.cause += " (hidden)";
  finding.occurrences.insert(
      {finding.cause, finding.subject, finding.classes.empty() ? "" : *finding.classes.begin()});
  return finding;
}

Finding make_finding(const Trial& trial, const Violation& violation, const Reference& reference,
                     Rules rules, std::size_t own_faults) {
  const auto& ledger = trial.ledger;
  rules.own_faults = own_faults;
  auto finding = outline_finding(trial, violation, reference);
  const auto blame = blame_for(trial, violation, reference);
  if (trial.has_stacks) {
    locate(finding, blame, ledger, reference);
    finding.origins =
        origins_in(ledger, reference, own_faults < ledger.plan.size() ? own_faults : 0);
  }
  fit_advice(finding.violation, blame, ledger);
  finding.timeline = timeline(ledger);
  finding.trace_hash = trace_hash(ledger, &reference);
  finding.success_demanded = success_demanded(rules, ledger);
  finding.transcript = transcript(ledger);
  finding.files = ledger.kept_files;
  for (auto* events : {&finding.timeline, &finding.transcript}) {
    for (auto& event : *events) {
      if (violation.culprit && event.stamp.order == violation.culprit->order)
        event.mark = violation.mark;
    }
  }
  return finding;
}

void describe_run(const Trial& trial, const Reference& reference, Outcome& outcome) {
  const auto& ledger = trial.ledger;
  outcome.trace_hash = trace_hash(ledger, &reference);
  outcome.simulated = ledger.ended.at;
  outcome.timeline = timeline(ledger);
  outcome.files = ledger.kept_files;
  outcome.secrets.merge(secrets_in(ledger));
  outcome.inconclusive_reasons.insert(ledger.inconclusive_reasons.begin(),
                                      ledger.inconclusive_reasons.end());
  outcome.warnings.insert(trial.judgement.warnings.begin(), trial.judgement.warnings.end());
  outcome.notes.insert(trial.judgement.notes.begin(), trial.judgement.notes.end());
}

void add_findings(const Trial& trial, const Reference& reference, const Rules& rules,
                  std::size_t own_faults, Outcome& outcome) {
  const auto& ledger = trial.ledger;
  for (const auto& violation : trial.judgement.violations)
    outcome.findings.push_back(make_finding(trial, violation, reference, rules, own_faults));
  outcome.inconclusive_reasons.insert(trial.judgement.unknowns.begin(),
                                      trial.judgement.unknowns.end());
  for (std::size_t i = 0; i < ledger.plan.size() && ledger.inconclusive_reasons.empty(); ++i) {
    if (!trial.fired(i))
      outcome.inconclusive_reasons.insert({"never_fired", never_fired(ledger.plan[i], ledger)});
  }
}

}  // namespace misfire
