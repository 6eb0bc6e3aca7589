#include "harness/search/trials.hpp"

#include <algorithm>

#include "harness/faults/plan.hpp"
#include "harness/judge/baseline_checks.hpp"
#include "harness/world/world.hpp"

namespace misfire {
namespace {

// Nothing if the request came on a connection that was already open.
std::optional<ConnectTarget> target_for(const Call& call, const Ledger& dry_run) {
  if (call.reused) return std::nullopt;
  const auto& carrier = dry_run.connects[call.connection];
  ConnectTarget connect_target{0, carrier.stamp.at};
  for (std::size_t i = 0; i < call.connection; ++i) {
    if (dry_run.connects[i].provider != carrier.provider) continue;
    connect_target = {connect_target.attempt + 1, carrier.stamp.at - dry_run.connects[i].stamp.at};
  }
  return connect_target;
}

// Every field of the date and the time differs from those of an ordinary run's first minutes.
constexpr Duration another_date = std::chrono::days(441) + std::chrono::hours(17) +
                                  std::chrono::seconds(47 * 60 + 43) +
                                  std::chrono::microseconds(456'789);
// Over a second, so that a duration in whole seconds changes too.
constexpr Duration harmless_delay = std::chrono::milliseconds(1234);

bool ends_alike(const Ledger& baseline, const Ledger& control) {
  const auto same = [](const ClaimPair& pair) {
    return pair.run != nullptr && pair.run->ok == pair.fault_free->ok;
  };
  return control.inconclusive_reasons.empty() && control.ending == baseline.ending &&
         std::ranges::all_of(pair_claims(baseline, control), same);
}

template <class Run>
Ledger until_exact(const Run& run) {
  for (;;) {
    try {
      return run();
    } catch (const RunAgain&) {
      continue;
    }
  }
}

}  // namespace

Trials::Trials(Experiment experiment)
    : experiment_(std::move(experiment)),
      reference_(
          execute({}, {}, nullptr, {experiment_.seed}),
          [this](Control which) { return make_control(which); }, experiment_.secrets) {}

void Trials::prepare_warm_starts(WarmOptions options) {
  cool_down();
  warm_ = experiment_.subject->warm_starts(
      {[this] {
         return std::make_unique<World>(experiment_.providers, Plan{},
                                        Conditions{experiment_.seed});
       },
       [this](const Ledger& run) {
         return passes_for_fault_free(run, reference_, experiment_.rules);
       },
       std::move(options.on_slow_start), options.runs_every_plan});
}

void Trials::warm_up(std::size_t jobs) {
  reference_.control(Control::again);
  const Budget budget(experiment_.limits, &fault_free(), experiment_.interrupted);
  // A spare core starts a client meanwhile.
  for (const auto which : {Control::noise, Control::other_data, Control::no_data}) {
    std::jthread starting_ahead;
    if (has_recording_ && jobs > 1 && which != Control::no_data)
      starting_ahead = std::jthread([this, budget] { warm_->start_ahead(budget); });
    reference_.control(which);
    starting_ahead = {};
    // Only the first has another seed and date.
    is_warm_ = has_recording_;
  }
}

void Trials::cool_down() {
  is_warm_ = has_recording_ = false;
  warm_.reset();
}

Ledger Trials::run_again() const {
  if (!warm_) return execute({}, {}, &fault_free(), {experiment_.seed});
  return until_exact([&] {
    World world(experiment_.providers, {}, {experiment_.seed});
    warm_->record_fault_free(world,
                             Budget(experiment_.limits, &fault_free(), experiment_.interrupted));
    has_recording_ = true;
    ++runs_;
    return std::move(world.ledger());
  });
}

std::optional<Ledger> Trials::make_control(Control which) const {
  if (which == Control::again) return run_again();
  Conditions conditions{.seed = experiment_.seed,
                        .other_data = which == Control::other_data,
                        .no_data = which == Control::no_data};
  if (which == Control::noise) {
    conditions = {.seed = ~experiment_.seed, .start = another_date, .pids_after = 4300};
    // On the real clock each delay would really be waited out.
    if (!experiment_.subject->on_real_clock()) conditions.latency = harmless_delay;
  }
  for (;;) {
    auto ledger = execute({}, {}, &fault_free(), conditions);
    const bool retried = ledger.programs.size() > fault_free().programs.size() &&
                         conditions.latency > Duration::zero();
    if (ends_alike(fault_free(), ledger) && !retried) return ledger;
    // For a client with short timeouts the delays were not harmless.
    if (std::exchange(conditions.latency, {}) == Duration::zero()) return std::nullopt;
  }
}

Ledger Trials::execute(const Plan& plan, const ConnectTargets& connect_targets,
                       const Ledger* fault_free, const Conditions& conditions) const {
  const Budget budget(experiment_.limits, fault_free, experiment_.interrupted);
  auto ledger = until_exact([&] {
    if (is_warm_) {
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

// Aims the faults that hit connection attempts, earliest first: each changes what follows it.
ConnectTargets Trials::aim_by_dry_run(const Plan& plan) const {
  ConnectTargets connect_targets(plan.size());
  std::vector<std::size_t> without_target;
  for (std::size_t i = 0; i < plan.size(); ++i) {
    if (kind_of(plan[i]).at_connect) without_target.push_back(i);
  }
  while (!without_target.empty()) {
    Plan others;
    ConnectTargets their_targets;
    for (std::size_t i = 0; i < plan.size(); ++i) {
      if (std::ranges::find(without_target, i) != without_target.end()) continue;
      others.push_back(plan[i]);
      their_targets.push_back(connect_targets[i]);
    }
    const auto played = others.empty()
                            ? Ledger{}
                            : execute(others, their_targets, &fault_free(), {experiment_.seed});
    const auto& dry_run = others.empty() ? fault_free() : played;
    const auto next = std::ranges::min_element(without_target, {}, [&](std::size_t i) {
      const auto* target = first_target(plan[i], dry_run);
      return target == nullptr ? UINT64_MAX : target->asked.order;
    });
    const auto* target = first_target(plan[*next], dry_run);
    if (target == nullptr) break;
    const bool can_apply = target->secure || !kind_of(plan[*next]).at_handshake;
    if ((target->traits & trait::transport) != 0 && can_apply)
      connect_targets[*next] = target_for(*target, dry_run);
    without_target.erase(next);
  }
  return connect_targets;
}

Trial Trials::run(const Plan& plan, std::size_t own_faults) const {
  return judged(execute(plan, aim_by_dry_run(plan), &fault_free(), {experiment_.seed}), own_faults);
}

Trial Trials::judged(Ledger ledger, std::size_t own_faults) const {
  return misfire::judged(std::move(ledger), reference_, experiment_.rules, own_faults);
}

}  // namespace misfire
