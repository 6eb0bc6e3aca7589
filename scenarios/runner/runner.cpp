#include "scenarios/runner/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "fakes/providers.hpp"
#include "harness/base/strings.hpp"
#include "harness/history/transcript.hpp"
#include "harness/judge/baseline_checks.hpp"
#include "harness/search/shrink.hpp"
#include "scenarios/runner/expectations.hpp"

namespace misfire {
namespace {

// A rule may be there for what only a fault brings about, so alone it is no sign of a typo.
std::optional<std::string> likely_typo(const std::vector<CommandRule>& rules,
                                       const Ledger& ledger) {
  const auto fits = [](const CommandRule& rule, const ProgramStart& execution) {
    return glob_matches(rule.match, execution.command);
  };
  const auto idle = std::ranges::find_if(rules, [&](const CommandRule& rule) {
    return !rule.match.empty() &&
           std::ranges::none_of(ledger.programs, std::bind_front(fits, std::cref(rule)));
  });
  if (idle == rules.end()) return std::nullopt;
  for (const auto& execution : ledger.programs) {
    if (!execution.opaque || !execution.side_effects) continue;
    return fmt::format(R"(with no fault, the rule "{}" matches no command, and "{}" has no rule)",
                       printable(idle->match, 60), printable(execution.command, 80));
  }
  return std::nullopt;
}

}  // namespace

Runner::Runner(Scenario scenario, std::shared_ptr<const ClientUnderTest> subject, const Stop& stop)
    : scenario_(std::move(scenario)),
      trials_({scenario_.world.providers, std::move(subject), scenario_.rules, scenario_.limits,
               scenario_.seed, stop, secrets_of(scenario_)}) {}

bool Runner::fault_free_runs_agree(Outcome& outcome) {
  if (!disagreements_) disagreements_ = disagreements(trials_.reference(), scenario_.rules);
  outcome.inconclusive_reasons.insert(disagreements_->begin(), disagreements_->end());
  return disagreements_->empty();
}

bool Runner::aim_faults(Plan& plan, Outcome& outcome) {
  for (auto& fault : plan) aim_by_program(fault, trials_.reference());
  for (std::size_t i = 0; i < scenario_.origins.size(); ++i) {
    const auto& origin = scenario_.origins[i];
    if (!origin) continue;
    const Plan before(plan.begin(), plan.begin() + static_cast<long>(i));
    const auto faulted = i == 0 ? Ledger{} : trials_.run_with_stacks(before).ledger;
    const auto* fault_free = trials_.reference().control(Control::stacks);
    const auto& dry_run = i > 0                   ? faulted
                          : fault_free != nullptr ? *fault_free
                                                  : trials_.fault_free();
    const auto request = fmt::format(
        "the {} request{} that {} made", plan[i].on,
        origin->subject.empty() && origin->program.empty()
            ? ""
            : " for " + printable(origin->subject.empty() ? origin->program : origin->subject, 80),
        printable(origin->functions.front()));
    const auto result = aim(plan[i], *origin, dry_run, trials_.reference());
    if (result == Aim::lost) {
      outcome.inconclusive_reasons.insert(
          {"request_not_found",
           fmt::format("{} is no longer there, so its fault was not tried. Search again with "
                       "misfire check, and replace or remove this file",
                       request)});
      return false;
    }
    if (result == Aim::similar) {
      doubt_about_aim_ = {
          "request_not_found",
          fmt::format("the code has changed too much to be sure of {}. Nothing broke under {}; if "
                      "that is the same request, put it in this file in place of \"from\"",
                      request, describe(plan[i]))};
    }
  }
  return true;
}

std::optional<Trial> Runner::begin(const Plan& more, Outcome& outcome) {
  const auto& fault_free = trials_.fault_free();
  outcome.name = scenario_.name;
  outcome.file = scenario_.file.string();
  outcome.expected = scenario_.expect.violates;
  outcome.fault_free_files = fault_free.kept_files;
  outcome.fault_free_timeline = timeline(fault_free);
  const auto problems =
      baseline_problems(fault_free, scenario_.rules, variables_of(scenario_.world));
  outcome.inconclusive_reasons.insert(problems.begin(), problems.end());
  if (auto typo = likely_typo(scenario_.world.guest->commands, fault_free))
    outcome.warnings.insert({"unused_rule", std::move(*typo)});
  // A client that hangs with no fault has no answer to hold the other runs against.
  const bool sound = problems.empty() && fault_free.ending == Ending::finished;
  const auto own = scenario_.faults.size();
  auto plan = scenario_.faults;
  if (sound && !aim_faults(plan, outcome)) return std::nullopt;
  plan.insert(plan.end(), more.begin(), more.end());
  // It is needed below. Made now, it does not run while a copy of the first ledger is in memory.
  if (sound && plan.empty()) trials_.reference().control(Control::again);
  auto trial = sound && !plan.empty() ? trials_.run(plan, own) : trials_.judged(fault_free);
  if (auto ended = sound ? trials_.disprove_hang(trial.ledger) : std::nullopt)
    trial = trials_.judged(std::move(*ended), own);
  if (problems.empty()) trial = trials_.with_stacks(std::move(trial), own);

  describe_run(trial, trials_.reference(), outcome);
  if (scenario_.wants_transcripts) {
    outcome.transcript = transcript(trial.ledger);
    outcome.fault_free_transcript = transcript(fault_free);
    outcome.answers = fault_free.claims;
  }
  if (!problems.empty()) return std::nullopt;
  // A finding is only as good as the fault-free run, so that must come out the same twice.
  const bool leans =
      plan.empty() || !trial.judgement.violations.empty() || !trial.judgement.unknowns.empty();
  if (sound && leans && !fault_free_runs_agree(outcome)) return std::nullopt;

  add_findings(trial, trials_.reference(), scenario_.rules, own, outcome);
  if (!sound || !outcome.inconclusive_reasons.empty()) return std::nullopt;
  if (plan.size() == own) outcome.unmet = unmet_expectations(scenario_.expect, trial.ledger);
  return trial;
}

Outcome Runner::conclude(Outcome outcome) {
  if (auto doubt = std::exchange(doubt_about_aim_, {}); doubt && outcome.findings.empty())
    outcome.inconclusive_reasons.insert(std::move(*doubt));
  hide_secrets(outcome, trials_.reference().secrets());
  decide_verdict(outcome);
  outcome.runs = trials_.runs() - std::exchange(runs_reported_, trials_.runs());
  return outcome;
}

Outcome Runner::run(const Plan& more) {
  Outcome outcome;
  begin(more, outcome);
  return conclude(std::move(outcome));
}

Outcome Runner::check(SearchOptions options) {
  Outcome outcome;
  outcome.shard = options.shard;
  trials_.set_jobs(options.jobs);
  if (!options.cold && !trials_.can_warm_up())
    trials_.prepare_warm_starts({options.exhaustive, options.on_slow_start});
  using enum RequestClasses::Grouping;
  // A deeper search promises every plan.
  if (options.depth > 1) options.faults.grouping = by_subject;
  if (options.exhaustive) options.faults.grouping = none;
  const auto root = begin({}, outcome);
  if (!root || !fault_free_runs_agree(outcome)) return conclude(std::move(outcome));
  options.faults.is_started_again = scenario_.program.is_started_again;
  options.faults.real_clock = trials_.experiment().subject->on_real_clock();
  const auto& reference = trials_.reference();
  if (!trials_.is_warm()) trials_.warm_up();
  for (auto& warning : blind_spots(reference, scenario_.rules))
    outcome.warnings.insert(std::move(warning));
  search(trials_, *root, options, outcome);
  return conclude(std::move(outcome));
}

Outcome Runner::shrink() {
  Outcome outcome;
  begin({}, outcome);
  const auto found = std::exchange(outcome.findings, {});
  if (found.empty())
    outcome.warnings.insert(
        {"nothing_to_shrink", "no invariant breaks, so there is nothing to shrink"});
  for (const auto& finding : found) {
    const auto& violation = finding.violation;
    auto trial = trials_.run(finding.faults);
    if (trial.judgement.find(violation) == nullptr) {
      outcome.inconclusive_reasons.insert(
          {"not_confirmed", violation.invariant + " broke once, but not in a replay"});
      continue;
    }
    trial = trials_.with_stacks(misfire::shrink(trials_, std::move(trial), violation, 0, SIZE_MAX),
                                SIZE_MAX);
    outcome.findings.push_back(make_finding(trial, *trial.judgement.find(violation),
                                            trials_.reference(), scenario_.rules, SIZE_MAX));
  }
  // A fault that never fired is just what shrinking removes.
  if (!outcome.findings.empty()) outcome.inconclusive_reasons.clear();
  return conclude(std::move(outcome));
}

}  // namespace misfire
