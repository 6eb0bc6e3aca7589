#include "harness/search/trials.hpp"

#include <algorithm>
#include <array>

#include "harness/judge/baseline_checks.hpp"
#include "harness/search/connect_targets.hpp"
#include "harness/search/control_runs.hpp"
#include "harness/search/parallel.hpp"
#include "harness/world/world.hpp"

namespace misfire {

Trials::Trials(Experiment experiment)
    : experiment_(std::move(experiment)),
      reference_(
          first_run(), [this](Control which) { return make_control(which); }, experiment_.secrets,
          [this](const Plan& plan, bool without_data) {
            return aim_and_execute(plan, {.seed = experiment_.seed, .no_data = without_data});
          }) {}

Ledger Trials::first_run() const {
  auto run = execute({}, {}, nullptr, {experiment_.seed});
  if (!run.hang_is_in_doubt()) return run;
  return unless_hung(execute({}, {}, nullptr, {.seed = experiment_.seed, .wakes_on_time = true}))
      .value_or(std::move(run));
}

std::optional<Ledger> Trials::disprove_hang(const Ledger& run) const {
  if (!run.hang_is_in_doubt()) return std::nullopt;
  return unless_hung(aim_and_execute(run.plan, {.seed = experiment_.seed, .wakes_on_time = true}));
}

std::optional<Ledger> Trials::unless_hung(Ledger on_time) const {
  if (on_time.ending == Ending::hung) return std::nullopt;
  if (on_time.inconclusive_reasons.empty()) slows_polls_ = false;
  return on_time;
}

Conditions Trials::paced(Conditions conditions) const {
  conditions.wakes_on_time = conditions.wakes_on_time || !slows_polls_;
  return conditions;
}

void Trials::prepare_warm_starts(WarmOptions options) {
  cool_down();
  warm_ = experiment_.subject->warm_starts(
      {[this] {
         return std::make_unique<World>(experiment_.providers, Plan{}, paced({experiment_.seed}));
       },
       [this](const Ledger& run) {
         return passes_for_fault_free(run, reference_, experiment_.rules);
       },
       std::move(options.on_slow_start), options.runs_every_plan});
}

void Trials::warm_up() {
  reference_.control(Control::again);
  reference_.control(Control::noise);
  // Neither of these needs the other, and both start cold.
  for_each_index(2, jobs_, [&](std::size_t task) {
    if (task == 1) return void(reference_.control(Control::stacks));
    const Budget budget(experiment_.limits, &fault_free(), experiment_.stop);
    if (has_recording_) until_exact([&] { warm_->prepare(budget); });
  });
  // The others have the search's seed and date.
  is_warm_ = has_recording_;
  constexpr std::array others{Control::other_data, Control::no_data};
  for_each_index(others.size(), jobs_, [&](std::size_t i) { reference_.control(others.at(i)); });
}

void Trials::cool_down() {
  is_warm_ = has_recording_ = false;
  warm_.reset();
}

Ledger Trials::run_again() const {
  Ledger again;
  // A search will need the control run for noise, which starts cold too.
  for_each_index(std::min<std::size_t>(jobs_, 2), jobs_, [&](std::size_t task) {
    if (task == 1) return void(reference_.control(Control::noise));
    if (!warm_) return void(again = execute({}, {}, &fault_free(), {experiment_.seed}));
    again = until_exact([&] {
      World world(experiment_.providers, {}, paced({experiment_.seed}));
      warm_->record_fault_free(world, Budget(experiment_.limits, &fault_free(), experiment_.stop));
      return std::move(world.ledger());
    });
    has_recording_ = true;
    ++runs_;
  });
  return again;
}

std::optional<Ledger> Trials::make_control(Control which) const {
  if (which == Control::again) return run_again();
  if (which == Control::stacks && !experiment_.subject->tells_stacks()) return std::nullopt;
  // A warm start would only repeat what the second run recorded.
  const bool starts_cold = which == Control::once_more;
  return make_control_run(which, fault_free(), experiment_.seed,
                          experiment_.subject->on_real_clock(), [&](const Conditions& conditions) {
                            return execute({}, {}, &fault_free(), conditions, starts_cold);
                          });
}

Ledger Trials::execute(const Plan& plan, const ConnectTargets& connect_targets,
                       const Ledger* fault_free, Conditions conditions, bool starts_cold) const {
  conditions = paced(conditions);
  const Budget budget(experiment_.limits, fault_free, experiment_.stop);
  auto ledger = until_exact([&] {
    experiment_.stop.check();
    if (is_warm_ && !starts_cold && !conditions.with_stacks) {
      return warm_->run(
          [&] {
            return std::make_unique<World>(experiment_.providers, plan, conditions,
                                           connect_targets);
          },
          budget);
    }
    World world(experiment_.providers, plan, conditions, connect_targets);
    experiment_.subject->run(world, budget);
    return std::move(world.ledger());
  });
  ++runs_;
  return ledger;
}

Ledger Trials::aim_and_execute(const Plan& plan, const Conditions& conditions) const {
  const auto dry_run = [&](const Plan& faults, const ConnectTargets& targets) {
    return execute(faults, targets, &fault_free(), {experiment_.seed});
  };
  return execute(plan, connect_targets_of(plan, fault_free(), dry_run), &fault_free(), conditions);
}

Trial Trials::run(const Plan& plan, std::size_t own_faults) const {
  return judged(aim_and_execute(plan, {experiment_.seed}), own_faults);
}

Trial Trials::run_with_stacks(const Plan& plan, std::size_t own_faults) const {
  auto trial =
      judged(aim_and_execute(plan, {.seed = experiment_.seed, .with_stacks = true}), own_faults);
  trial.has_stacks = true;
  return trial;
}

Trial Trials::with_stacks(Trial trial, std::size_t own_faults) const {
  if (trial.judgement.violations.empty() || !experiment_.subject->tells_stacks()) return trial;
  // An endless run is long, and the fault-free one shows for less whether there are any stacks.
  if (trial.ledger.ending == Ending::over_budget && reference_.control(Control::stacks) == nullptr)
    return trial;
  auto again = run_with_stacks(trial.ledger.plan, own_faults);
  const bool agrees =
      std::ranges::equal(trial.judgement.violations, again.judgement.violations,
                         [](const Violation& one, const Violation& other) {
                           return one.invariant == other.invariant && one.subject == other.subject;
                         }) &&
      trial.judgement.unknowns == again.judgement.unknowns &&
      trial.all_fired() == again.all_fired();
  return agrees ? std::move(again) : std::move(trial);
}

Trial Trials::judged(Ledger ledger, std::size_t own_faults) const {
  return misfire::judged(std::move(ledger), reference_, experiment_.rules, own_faults);
}

}  // namespace misfire
