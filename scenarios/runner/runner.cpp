#include "scenarios/runner/runner.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "fakes/providers.hpp"
#include "harness/base/strings.hpp"
#include "harness/faults/plan.hpp"
#include "harness/search/shrink.hpp"
#include "scenarios/runner/expectations.hpp"

namespace misfire {
namespace {

std::string never_fired(const Fault& fault, const Ledger& ledger) {
  auto reason = describe(fault) + " never fired: ";
  if (is_timed(fault)) return reason + "the client had ended by then";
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

// A rule may be there for what only a fault brings about, so alone it is no sign of a typo.
std::optional<std::string> likely_typo(const std::vector<CommandRule>& rules,
                                       const Ledger& ledger) {
  const auto fits = [](const CommandRule& rule, const ProgramStart& execution) {
    return glob_matches(rule.match, execution.command);
  };
  const auto idle = std::ranges::find_if(rules, [&](const CommandRule& rule) {
    return std::ranges::none_of(ledger.programs, std::bind_front(fits, std::cref(rule)));
  });
  if (idle == rules.end()) return std::nullopt;
  for (const auto& execution : ledger.programs) {
    if (!execution.opaque) continue;
    return fmt::format(R"(with no fault, the rule "{}" matches no command, and "{}" has no rule)",
                       printable(idle->match, 60), printable(execution.command, 80));
  }
  return std::nullopt;
}

}  // namespace

Runner::Runner(Scenario scenario, std::shared_ptr<const Subject> subject,
               const std::atomic<bool>* interrupted)
    : scenario_(std::move(scenario)),
      trials_({scenario_.world.providers, std::move(subject), scenario_.rules, scenario_.limits,
               scenario_.seed, interrupted}) {}

bool Runner::fault_free_runs_agree(Outcome& outcome) {
  if (!disagreements_) disagreements_ = trials_.disagreements(trials_.run({}).ledger);
  outcome.inconclusive_reasons.insert(disagreements_->begin(), disagreements_->end());
  return disagreements_->empty();
}

std::optional<Trial> Runner::begin(const Plan& plan, Outcome& outcome) {
  const auto& fault_free = trials_.fault_free();
  outcome.name = scenario_.name;
  outcome.file = scenario_.file.string();
  outcome.expected = scenario_.expect.violates;
  outcome.fault_free_timeline = timeline(fault_free);
  const auto unfit = trials_.unfit_reasons();
  outcome.inconclusive_reasons.insert(unfit.begin(), unfit.end());
  if (auto typo = likely_typo(scenario_.world.guest->commands, fault_free))
    outcome.warnings.insert(std::move(*typo));
  // A client that hangs with no fault has no answer to hold the other runs against.
  const bool sound = unfit.empty() && fault_free.ending == Ending::finished;
  const auto own = scenario_.faults.size();
  auto trial = sound && !plan.empty() ? trials_.run(plan, own) : trials_.judged(fault_free);

  const auto& ledger = trial.ledger;
  outcome.trace_hash = trace_hash(ledger);
  outcome.simulated = ledger.ended.at;
  outcome.timeline = timeline(ledger);
  outcome.inconclusive_reasons.insert(ledger.inconclusive_reasons.begin(),
                                      ledger.inconclusive_reasons.end());
  outcome.warnings.insert(trial.judgement.warnings.begin(), trial.judgement.warnings.end());
  if (!unfit.empty()) return std::nullopt;
  // A second fault-free run is worth its cost when the verdict leans on the first.
  const bool leans = plan.empty() || !trial.judgement.violations.empty();
  if (sound && leans && !fault_free_runs_agree(outcome)) return std::nullopt;

  for (const auto& violation : trial.judgement.violations) {
    outcome.findings.push_back(make_finding(scenario_.rules, trial.ledger, violation, own));
  }
  if (!sound) return std::nullopt;
  for (std::size_t i = 0; i < plan.size() && ledger.inconclusive_reasons.empty(); ++i) {
    if (!trial.fired(i)) outcome.inconclusive_reasons.insert(never_fired(plan[i], ledger));
  }
  if (!outcome.inconclusive_reasons.empty()) return std::nullopt;
  if (plan.size() == own) outcome.unmet = unmet_expectations(scenario_.expect, ledger);
  return trial;
}

Outcome Runner::conclude(Outcome outcome) {
  settle(outcome);
  outcome.runs = trials_.runs() - std::exchange(runs_reported_, trials_.runs());
  return outcome;
}

Outcome Runner::run(const Plan& more) {
  auto plan = scenario_.faults;
  plan.insert(plan.end(), more.begin(), more.end());
  Outcome outcome;
  begin(plan, outcome);
  return conclude(std::move(outcome));
}

Outcome Runner::check(SearchOptions options) {
  Outcome outcome;
  outcome.shard = options.shard;
  const auto root = begin(scenario_.faults, outcome);
  if (!root || !fault_free_runs_agree(outcome)) return conclude(std::move(outcome));
  options.faults.real_clock = trials_.experiment().subject->on_real_clock();
  search(trials_, *root, options, outcome);
  return conclude(std::move(outcome));
}

Outcome Runner::shrink() {
  Outcome outcome;
  begin(scenario_.faults, outcome);
  const auto found = std::exchange(outcome.findings, {});
  if (found.empty()) outcome.warnings.insert("no invariant breaks, so there is nothing to shrink");
  for (const auto& finding : found) {
    const auto& invariant = finding.violation.invariant;
    auto trial = trials_.run(finding.faults);
    if (trial.judgement.find(invariant) == nullptr) {
      outcome.inconclusive_reasons.insert(invariant + " broke once, but not in a replay");
      continue;
    }
    trial = misfire::shrink(trials_, std::move(trial), invariant, 0, SIZE_MAX);
    outcome.findings.push_back(
        make_finding(scenario_.rules, trial.ledger, *trial.judgement.find(invariant), SIZE_MAX));
  }
  // A fault that never fired is just what shrinking removes.
  if (!outcome.findings.empty()) outcome.inconclusive_reasons.clear();
  return conclude(std::move(outcome));
}

}  // namespace misfire
