#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "cli/publisher.hpp"
#include "cli/report_paths.hpp"
#include "harness/base/input_error.hpp"
#include "harness/subjects/in_process.hpp"
#include "scenarios/clients/builtins.hpp"
#include "scenarios/format/save.hpp"
#include "scenarios/runner/runner.hpp"

namespace misfire {
namespace {

void apply_options(const Options& options, Scenario& scenario) {
  if (!options.client.empty()) {
    scenario.builtin.clear();
    scenario.program.argv = options.client;
    scenario.program.directory = ".";
  }
  if (scenario.builtin.empty() && scenario.program.argv.empty()) {
    throw InputError(fmt::format(
        "{}name the client after --, as in: misfire {} {}-- node deploy.mjs",
        scenario.file.empty() ? "" : scenario.file.string() + " has no \"client\"; add one, or ",
        options.command, scenario.file.empty() ? "" : "SCENARIO "));
  }
  if (!options.clock.empty())
    scenario.program.clock = options.clock == "real" ? Clock::real : Clock::simulated;
  scenario.rules.survives_transient_faults = options.survive;
  scenario.program.allowed = options.allow;
  scenario.seed = options.seed.value_or(scenario.seed);
}

Scenario load(const std::filesystem::path& file, const Options& options) {
  try {
    return load_scenario(file, clients::builtin_names());
  } catch (const InputError& error) {
    if (!options.client.empty() || named_like_a_scenario(file)) throw;
    throw InputError(fmt::format(
        "{}\nIf that is your client and no scenario, put -- in front of it", error.what()));
  }
}

// All of them first, so that a typo in the last does not wait for the others to run.
std::vector<Scenario> load_scenarios(const Options& options) {
  std::vector<Scenario> scenarios(options.files.empty() ? 1 : 0);
  for (const auto& path : options.files) {
    for (const auto& file : scenario_files(path)) scenarios.push_back(load(file, options));
  }
  for (auto& scenario : scenarios) apply_options(options, scenario);
  return scenarios;
}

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
  // Runs at the same time would share the file.
  if (!scenario.program.answer_file.empty()) search.jobs = 1;
  try {
    Runner runner(scenario,
                  scenario.builtin.empty() ? child_process(scenario.program)
                                           : in_process(clients::builtin(scenario.builtin)),
                  &interrupted);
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
      publisher.try_writing(
          [&] { finding.replay = save_finding(scenario, finding, options.out).string(); });
    }
    publisher.add(std::move(outcome));
  }
  return publisher.finish();
}

}  // namespace misfire
