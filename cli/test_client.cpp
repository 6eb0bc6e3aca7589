#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "cli/load.hpp"
#include "cli/progress.hpp"
#include "cli/publisher.hpp"
#include "cli/report_paths.hpp"
#include "harness/base/strings.hpp"
#include "scenarios/format/save.hpp"
#include "scenarios/runner/runner.hpp"

namespace misfire {
namespace {

Outcome test(const Scenario& scenario, const Options& options, std::optional<Duration> budget,
             const std::atomic<bool>& interrupted) {
  SearchOptions search{options.depth,
                       options.random,
                       choose_faults(options.faults),
                       options.jobs,
                       {options.shard, options.shards},
                       options.exhaustive};
  search.identity = fmt::format("{} {} {}", scenario.source, scenario.builtin,
                                fmt::join(scenario.program.argv, " "));
  Progress progress(budget);
  search.cold = options.cold;
  search.on_slow_start = [&](const std::string& why) { progress.say(why); };
  search.out_of_time = [&] { return progress.out_of_time(); };
  search.on_progress = [&](std::size_t done, std::size_t total) { progress.show(done, total); };
  // Runs at the same time would share the file, or the upstream.
  if (!scenario.program.answer_file.empty() || !options.upstreams.empty()) search.jobs = 1;
  if (!options.upstreams.empty()) {
    search.on_planned = [&](std::size_t plans) {
      progress.say(
          fmt::format("the client will run about {} more times against {}, one at a time, and its "
                      "commands really run there",
                      plans, printable(options.upstreams.front().second)));
    };
  }
  try {
    Runner runner(scenario, subject_of(scenario), &interrupted);
    if (options.command == "check") return runner.check(search);
    return options.command == "run" ? runner.run() : runner.shrink();
  } catch (const Interrupted&) {
    Outcome outcome;
    outcome.name = scenario.name;
    outcome.shard = search.shard;
    outcome.inconclusive_reasons.insert("the run was interrupted");
    return outcome;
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
    publisher.mark_known(outcome);
    for (auto& finding : outcome.findings) {
      if (options.command == "run" || finding.known) continue;
      // They are not saved, because a file from someone else must not open the network.
      for (const auto& address : options.allow)
        finding.replay_flags.insert(finding.replay_flags.end(), {"--allow", address});
      for (const auto& [provider, address] : options.upstreams)
        finding.replay_flags.insert(finding.replay_flags.end(),
                                    {"--upstream", provider + '=' + address});
      publisher.try_writing(
          [&] { finding.replay = save_finding(scenario, finding, options.out).string(); });
    }
    publisher.add(std::move(outcome));
  }
  return publisher.finish();
}

}  // namespace misfire
