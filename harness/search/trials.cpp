#include "harness/search/trials.hpp"

#include <algorithm>

#include "harness/faults/plan.hpp"
#include "harness/judge/baseline_checks.hpp"
#include "harness/world/world.hpp"

namespace misfire {
namespace {

// Nothing if the request came on a connection that was already open.
std::optional<Aim> aim_at(const Call& call, const Ledger& rehearsal) {
  if (call.reused) return std::nullopt;
  const auto& carrier = rehearsal.connects[call.connection];
  Aim aim{0, carrier.stamp.at};
  for (std::size_t i = 0; i < call.connection; ++i) {
    if (rehearsal.connects[i].provider != carrier.provider) continue;
    aim = {aim.attempt + 1, carrier.stamp.at - rehearsal.connects[i].stamp.at};
  }
  return aim;
}

// Every field of the date and the time differs from those of an ordinary run's first minutes.
constexpr Duration another_date = std::chrono::days(441) + std::chrono::hours(17) +
                                  std::chrono::seconds(47 * 60 + 43) +
                                  std::chrono::microseconds(456'789);
// Over a second, so that a duration in whole seconds changes too.
constexpr Duration harmless_delay = std::chrono::milliseconds(1234);

bool ends_alike(const Ledger& usual, const Ledger& control) {
  const auto same = [](const ClaimPair& pair) {
    return pair.run != nullptr && pair.run->ok == pair.fault_free->ok;
  };
  return control.inconclusive_reasons.empty() && control.ending == usual.ending &&
         std::ranges::all_of(pair_claims(usual, control), same);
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
       std::move(options.on_obstacle), options.runs_every_plan});
}

void Trials::warm_up(std::size_t jobs) {
  reference_.control(Control::again);
  const Budget budget(experiment_.limits, &fault_free(), experiment_.interrupted);
  // A spare core starts a client meanwhile.
  for (const auto which : {Control::noise, Control::other_data, Control::no_data}) {
    std::jthread starting_ahead;
    if (has_lead_ && jobs > 1 && which != Control::no_data)
      starting_ahead = std::jthread([this, budget] { warm_->start_ahead(budget); });
    reference_.control(which);
    starting_ahead = {};
    // Only the first has another seed and date.
    is_warm_ = has_lead_;
  }
}

void Trials::cool_down() {
  is_warm_ = has_lead_ = false;
  warm_.reset();
}

Ledger Trials::run_again() const {
  if (!warm_) return execute({}, {}, &fault_free(), {experiment_.seed});
  return until_exact([&] {
    World world(experiment_.providers, {}, {experiment_.seed});
    warm_->lead(world, Budget(experiment_.limits, &fault_free(), experiment_.interrupted));
    has_lead_ = true;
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

Ledger Trials::execute(const Plan& plan, const Aims& aims, const Ledger* fault_free,
                       const Conditions& conditions) const {
  const Budget budget(experiment_.limits, fault_free, experiment_.interrupted);
  auto ledger = until_exact([&] {
    if (is_warm_) {
      return warm_->run(
          [&] { return std::make_unique<World>(experiment_.providers, plan, conditions, aims); },
          budget);
    }
    World world(experiment_.providers, plan, conditions, aims);
    experiment_.subject->run(world, budget);
    return std::move(world.ledger());
  });
  ++runs_;
  return ledger;
}

// Aims the faults that hit connection attempts, earliest first: each changes what follows it.
Aims Trials::rehearse(const Plan& plan) const {
  Aims aims(plan.size());
  std::vector<std::size_t> unaimed;
  for (std::size_t i = 0; i < plan.size(); ++i) {
    if (kind_of(plan[i]).at_connect) unaimed.push_back(i);
  }
  while (!unaimed.empty()) {
    Plan others;
    Aims their_aims;
    for (std::size_t i = 0; i < plan.size(); ++i) {
      if (std::ranges::find(unaimed, i) != unaimed.end()) continue;
      others.push_back(plan[i]);
      their_aims.push_back(aims[i]);
    }
    const auto played =
        others.empty() ? Ledger{} : execute(others, their_aims, &fault_free(), {experiment_.seed});
    const auto& rehearsal = others.empty() ? fault_free() : played;
    const auto next = std::ranges::min_element(unaimed, {}, [&](std::size_t i) {
      const auto* target = first_target(plan[i], rehearsal);
      return target == nullptr ? UINT64_MAX : target->asked.order;
    });
    const auto* target = first_target(plan[*next], rehearsal);
    if (target == nullptr) break;
    const bool can_apply = target->secure || !kind_of(plan[*next]).at_handshake;
    if ((target->traits & trait::transport) != 0 && can_apply)
      aims[*next] = aim_at(*target, rehearsal);
    unaimed.erase(next);
  }
  return aims;
}

Trial Trials::run(const Plan& plan, std::size_t own_faults) const {
  return judged(execute(plan, rehearse(plan), &fault_free(), {experiment_.seed}), own_faults);
}

Trial Trials::judged(Ledger ledger, std::size_t own_faults) const {
  return misfire::judged(std::move(ledger), reference_, experiment_.rules, own_faults);
}

}  // namespace misfire
