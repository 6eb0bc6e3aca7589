#include "cli/serve/served_world.hpp"

#include <algorithm>

#include "fakes/providers.hpp"
#include "harness/base/input_error.hpp"
#include "harness/clients/process/placeholders.hpp"

namespace misfire {

using namespace std::chrono_literals;

namespace {

// Both keys act through the supervisor. Without it, the client would reach whatever really has
// that port or name.
Scenario servable(Scenario scenario) {
  if (scenario.program.service || scenario.program.hosts) {
    throw InputError(std::string(scenario.program.service ? "service" : "world.hosts") +
                     " needs a client that misfire starts, so serve cannot use this scenario; use "
                     "misfire check, misfire run or pytest --misfire");
  }
  return scenario;
}

}  // namespace

ServedWorld::Setting::Setting(Scenario wanted) : scenario(servable(std::move(wanted))) {}

std::unique_ptr<World> ServedWorld::Setting::make_world() const {
  return std::make_unique<World>(scenario.world.providers, scenario.faults,
                                 Conditions{scenario.seed});
}

ServedWorld::ServedWorld(Scenario scenario, bool manual_clock)
    : setting_(std::make_unique<const Setting>(std::move(scenario))),
      manual_clock_(manual_clock),
      world_(setting_->make_world()),
      bridge_(*world_, scratch_.path(), Bridge::Mode::unsupervised, Program{}),
      variables_(with_environment(bridge_.variables(), setting_->scenario.program)) {}

void ServedWorld::run_until(Duration moment) {
  auto& scheduler = world_->scheduler();
  while (scheduler.next_due().value_or(Duration::max()) <= moment) scheduler.run_next();
  scheduler.advance_towards(moment);
}

Duration ServedWorld::pump() {
  if (!manual_clock_) run_until(std::chrono::steady_clock::now() - zero_);
  bridge_.pump();
  if (world_->scheduler().next_due() == world_->now()) {
    run_until(world_->now());
    bridge_.pump();
  }
  if (bridge_.pacing()) return 200us;
  const auto next = world_->scheduler().next_due();
  return next && (!manual_clock_ || next == world_->now()) ? *next - world_->now()
                                                           : Duration::max();
}

void ServedWorld::advance(Duration span) {
  zero_ -= span;
  run_until(world_->now() + span);
}

void ServedWorld::reset() {
  move_to(setting_->make_world());
}

void ServedWorld::become(Scenario scenario, bool manual_clock) {
  auto setting = std::make_unique<const Setting>(std::move(scenario));
  auto variables = with_environment(bridge_.variables(), setting->scenario.program);
  move_to(setting->make_world());
  fault_free_.reset();
  setting_ = std::move(setting);
  variables_ = std::move(variables);
  manual_clock_ = manual_clock;
}

void ServedWorld::move_to(std::unique_ptr<World> fresh) {
  bridge_.move_to(*fresh);
  world_ = std::move(fresh);
  zero_ = std::chrono::steady_clock::now();
}

Ledger ServedWorld::ledger_with(std::vector<Claim> claims) {
  auto ledger = world_->ledger();
  ledger.ended = world_->record().stamp();
  ledger.end_reason = "asked for the verdict";
  ledger.claims = std::move(claims);
  return ledger;
}

void ServedWorld::keep_as_fault_free(std::vector<Claim> claims) {
  auto ledger = ledger_with(std::move(claims));
  if (!ledger.firings.empty()) throw InputError("a fault has fired, so this is no fault-free run");
  if (!ledger.touched_a_fake()) throw InputError("the client has touched no fake yet");
  if (!ledger.inconclusive_reasons.empty())
    throw InputError(ledger.inconclusive_reasons.front().text);
  fault_free_.emplace(std::move(ledger), nullptr, secrets_of(setting_->scenario));
  reset();
}

// Nobody supervises the client here, so `bounded_time` is the test's own business.
std::vector<std::string> ServedWorld::checked_invariants() const {
  if (!fault_free_) return {"at_most_once", "polite_retry"};
  auto names = invariant_names();
  std::erase(names, "bounded_time");
  return names;
}

Secrets ServedWorld::secrets() const {
  const auto known = fault_free_ ? fault_free_->secrets() : Secrets(secrets_of(setting_->scenario));
  return known.with(secrets_in(world_->ledger()));
}

Outcome ServedWorld::verdict(std::vector<Claim> claims) {
  const auto& scenario = setting_->scenario;
  const Reference none({});
  const auto& reference = fault_free_ ? *fault_free_ : none;
  auto trial = judged(ledger_with(std::move(claims)), reference, scenario.rules);
  const auto checked = checked_invariants();
  std::erase_if(trial.judgement.violations, [&](const Violation& violation) {
    return std::ranges::count(checked, violation.invariant) == 0;
  });
  Outcome outcome;
  outcome.name = scenario.name;
  outcome.runs = 1;
  outcome.expected = scenario.expect.violates;
  describe_run(trial, reference, outcome);
  add_findings(trial, reference, scenario.rules, SIZE_MAX, outcome);
  if (!trial.ledger.touched_a_fake())
    outcome.inconclusive_reasons.insert({"touched_no_fake", "the client touched no fake"});
  if (!fault_free_)
    outcome.warnings.insert(
        {"no_baseline", "with no fault-free run, only at_most_once and polite_retry were checked"});
  hide_secrets(outcome, secrets());
  decide_verdict(outcome);
  return outcome;
}

}  // namespace misfire
