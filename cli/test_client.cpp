#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "cli/load.hpp"
#include "cli/progress.hpp"
#include "cli/publisher.hpp"
#include "cli/report_paths.hpp"
#include "scenarios/runner/runner.hpp"

namespace misfire {
namespace {

Outcome test(const Scenario& scenario, const Options& options, std::optional<Duration> budget,
             const std::atomic<bool>& interrupted) {
  Progress progress(budget);
  // A search can tell only when it has planned.
  if (!options.upstreams.empty() && options.command != "check")
    announce_runs(options.command == "run" ? "a few" : "some tens of", options, progress);
  const auto search = search_options(options, scenario, progress);
  const auto cut_short = [&](Remark why) {
    Outcome outcome;
    outcome.name = scenario.name;
    outcome.shard = search.shard;
    outcome.inconclusive_reasons.insert(std::move(why));
    return outcome;
  };
  try {
    const Stop stop{&interrupted, progress.deadline()};
    Runner runner(scenario, subject_of(scenario, stop), stop);
    if (options.command == "check") return runner.check(search);
    return options.command == "run" ? runner.run() : runner.shrink();
  } catch (const OutOfTime&) {
    return cut_short({"nothing_tried", "the budget ran out before any fault was tried"});
  } catch (const Interrupted&) {
    return cut_short({"interrupted", "the run was interrupted"});
  }
}

}  // namespace

int test_client(const Options& options, const std::atomic<bool>& interrupted) {
  Publisher publisher(options);
  const auto scenarios = load_scenarios(options);
  check_report_paths(options, scenarios);
  const auto start = std::chrono::steady_clock::now();
  auto left = std::ssize(scenarios);
  for (const auto& scenario : scenarios) {
    // Each gets an equal part of what is left.
    auto budget = options.budget;
    if (budget) budget = (*budget - (std::chrono::steady_clock::now() - start)) / left--;
    auto outcome = test(scenario, options, budget, interrupted);
    if (!scenario.stand_ins.empty()) {
      outcome.warnings.insert(
          {"stand_in_secret",
           fmt::format(
               "a made-up value stands in for {}. If the real one matters, set it as a variable",
               fmt::join(scenario.stand_ins, ", "))});
    }
    publisher.mark_known(outcome);
    publisher.save(outcome, [&](const Finding&) -> const Scenario& { return scenario; });
    publisher.add(std::move(outcome));
  }
  return publisher.finish();
}

}  // namespace misfire
