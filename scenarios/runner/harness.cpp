#include "misfire/harness.hpp"

#include <algorithm>
#include <csignal>
#include <ostream>

#include "harness/base/input_error.hpp"
#include "harness/clients/asio/in_process.hpp"
#include "harness/clients/warm/child_process.hpp"
#include "harness/report/terminal.hpp"
#include "scenarios/runner/runner.hpp"

namespace misfire {
namespace {

Result result_of(const Outcome& outcome) {
  Result result{outcome.verdict,  {}, render(outcome), outcome.runs, outcome.trace_hash,
                outcome.simulated};
  for (const auto& finding : outcome.findings) {
    const auto& violation = finding.violation;
    result.findings.push_back(
        {violation.invariant, violation.message, finding.faults, violation.hidden});
  }
  return result;
}

// The supervisor learns of a stop sooner while SIGCHLD is blocked. The test's own code gets its
// mask back.
class ChildSignals {
 public:
  ChildSignals() {
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &child, &before_);
  }
  ChildSignals(const ChildSignals&) = delete;
  ChildSignals& operator=(const ChildSignals&) = delete;
  ~ChildSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

const Result::Finding* Result::find(std::string_view invariant) const {
  const auto found = std::ranges::find(findings, invariant, &Finding::invariant);
  return found == findings.end() ? nullptr : &*found;
}

std::ostream& operator<<(std::ostream& out, const Result& result) {
  return out << result.text;
}

struct Harness::State : Runner {
  using Runner::Runner;

  // A harness that is made for one case would not win back what warm starts cost.
  void note_case() {
    constexpr std::size_t cold_cases = 2;
    if (++cases > cold_cases && trials().can_warm_up() && !trials().is_warm() &&
        trials().fault_free().touched_a_fake() &&
        trials().fault_free().inconclusive_reasons.empty())
      trials().warm_up();
  }

  std::size_t cases = 0;
};

Harness::Harness(Client client, const std::string& scenario)
    : state_(std::make_unique<State>(parse_scenario("the scenario", scenario),
                                     in_process(std::move(client)))) {}
Harness::Harness(const Executable& client, const std::string& scenario) {
  auto parsed = parse_scenario("the scenario", scenario);
  auto& program = parsed.program;
  if (client.command.empty()) throw InputError("the executable has no command");
  program.argv = client.command;
  program.directory = client.folder;
  program.environment.insert(program.environment.end(), client.environment.begin(),
                             client.environment.end());
  program.sources = client.sources;
  const ChildSignals signals;
  state_ = std::make_unique<State>(parsed, child_process(program));
  state_->trials().prepare_warm_starts({});
}
Harness::Harness(Harness&&) noexcept = default;
Harness& Harness::operator=(Harness&&) noexcept = default;
Harness::~Harness() = default;

Result Harness::run(const Plan& plan) {
  check_plan(plan, state_->scenario().world);
  const ChildSignals signals;
  state_->note_case();
  return result_of(state_->run(plan));
}

Result Harness::check(const CheckOptions& options) {
  const ChildSignals signals;
  return result_of(
      state_->check({options.depth, options.random, choose_faults(options.faults), options.jobs}));
}

Plan Harness::pick(const std::vector<std::size_t>& choices) const {
  const ChildSignals signals;
  const auto& trials = state_->trials();
  auto plan = state_->scenario().faults;
  const auto own = plan.size();
  const RequestClasses classes(trials.reference());
  auto candidates =
      candidates_in(plan.empty() ? trials.fault_free() : trials.run(plan).ledger, classes, {}).list;
  for (const auto choice : choices) {
    // Moves on to the next candidate if this one turns out to hide its loss.
    for (std::size_t offset = 0; offset < candidates.size(); ++offset) {
      plan.push_back(candidates[(choice + offset) % candidates.size()].fault);
      const auto trial = trials.run(plan);
      if (trial.ledger.silent_losses.empty() &&
          std::ranges::none_of(trial.judgement.violations, &Violation::hidden) &&
          trial.all_fired()) {
        candidates = candidates_in(trial.ledger, classes, {}, plan.size() - 1).list;
        break;
      }
      plan.pop_back();
    }
  }
  return {plan.begin() + static_cast<long>(own), plan.end()};
}

}  // namespace misfire
