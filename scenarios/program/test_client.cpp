#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "harness/report/json.hpp"
#include "harness/report/terminal.hpp"
#include "harness/search/in_process.hpp"
#include "harness/text/files.hpp"
#include "harness/text/input_error.hpp"
#include "harness/text/strings.hpp"
#include "scenarios/clients/builtins.hpp"
#include "scenarios/format/save.hpp"
#include "scenarios/program/commands.hpp"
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
  scenario.program.allowed = options.allow;
  scenario.seed = options.seed.value_or(scenario.seed);
}

// All of them first, so that a typo in the last does not wait for the others to run.
std::vector<Scenario> load_scenarios(const Options& options) {
  std::vector<Scenario> scenarios(options.files.empty() ? 1 : 0);
  for (const auto& path : options.files) {
    for (const auto& file : scenario_files(path))
      scenarios.push_back(load_scenario(file, clients::builtin_names()));
  }
  for (auto& scenario : scenarios) apply_options(options, scenario);
  return scenarios;
}

Outcome test(const Scenario& scenario, const Options& options,
             const std::atomic<bool>& interrupted) {
  SearchOptions search{options.depth, options.random, choose_faults(options.faults), options.jobs};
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
    outcome.verdict = Verdict::inconclusive;
    outcome.doubts.insert("the run was interrupted");
    return outcome;
  }
}

void print_total(const std::vector<Outcome>& outcomes) {
  const auto count = [&](Verdict verdict) {
    return std::ranges::count(outcomes, verdict, &Outcome::verdict);
  };
  fmt::print("\n{}: {} pass, {} fail, {} inconclusive\n", counted(outcomes.size(), "scenario"),
             count(Verdict::pass), count(Verdict::fail), count(Verdict::inconclusive));
}

}  // namespace

int test_client(const Options& options, const std::atomic<bool>& interrupted) {
  // A file that cannot be written must not cost the user the findings, so those errors wait.
  std::set<std::string> unwritten;
  const auto writing = [&](const auto& write) {
    try {
      write();
    } catch (const InputError& error) {
      unwritten.insert(error.what());
    }
  };

  std::vector<Outcome> outcomes;
  for (const auto& scenario : load_scenarios(options)) {
    auto& outcome = outcomes.emplace_back(test(scenario, options, interrupted));
    for (auto& finding : outcome.findings) {
      if (options.command != "run")
        writing([&] { finding.replay = save_finding(scenario, finding, options.out).string(); });
    }
    fmt::print("{}", render(outcome, /*expected_findings_too=*/options.command == "shrink"));
    std::fflush(stdout);
    if (interrupted) break;
  }
  if (outcomes.size() > 1) print_total(outcomes);
  if (!options.json.empty()) writing([&] { write_file(options.json, json_report(outcomes)); });
  if (!unwritten.empty()) throw InputError(fmt::format("{}", fmt::join(unwritten, "\nmisfire: ")));

  const auto verdict = overall_verdict(outcomes);
  return verdict == Verdict::pass   ? exit_status::pass
         : verdict == Verdict::fail ? exit_status::fail
                                    : exit_status::inconclusive;
}

}  // namespace misfire
