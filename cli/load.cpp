#include "cli/load.hpp"

#include <fmt/format.h>

#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/subjects/in_process.hpp"
#include "harness/subjects/real/dial.hpp"
#include "scenarios/clients/builtins.hpp"

namespace misfire {
namespace {

Scenario load(const std::filesystem::path& file, const Options& options) {
  try {
    return load_scenario(file, clients::builtin_names(), options.upstreams);
  } catch (const InputError& error) {
    if (!options.client.empty() || named_like_a_scenario(file)) throw;
    throw InputError(fmt::format(
        "{}\nIf that is your client and no scenario, put -- in front of it", error.what()));
  }
}

void choose_clock(const Options& options, Scenario& scenario) {
  auto& program = scenario.program;
  if (!options.clock.empty())
    program.clock = options.clock == "real" ? Clock::real : Clock::simulated;
  if (program.service && program.clock == Clock::real) {
    throw InputError(
        "a service needs the simulated clock. On the real one, start it yourself and pass "
        "--upstream http=ADDRESS");
  }
  for (const auto& [provider, address] : program.upstreams) {
    if (options.clock == "simulated" || !scenario.builtin.empty())
      throw InputError("--upstream needs a program as the client, and the real clock");
    program.clock = Clock::real;
    try {
      dial(address);
    } catch (const InputError& error) {
      throw InputError(
          fmt::format("--upstream {}={}: {}", provider, printable(address), error.what()));
    }
  }
}

}  // namespace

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
  choose_clock(options, scenario);
  scenario.rules.survives_transient_faults = options.survive;
  scenario.program.allowed = options.allow;
  scenario.seed = options.seed.value_or(scenario.seed);
}

// All of them first, so that a typo in the last does not wait for the others to run.
std::vector<Scenario> load_scenarios(const Options& options) {
  std::vector<Scenario> scenarios;
  if (options.files.empty())
    scenarios.push_back(
        parse_scenario("no scenario", Scenario().source, {}, {{}, options.upstreams}));
  for (const auto& path : options.files) {
    for (const auto& file : scenario_files(path)) scenarios.push_back(load(file, options));
  }
  for (auto& scenario : scenarios) apply_options(options, scenario);
  return scenarios;
}

std::shared_ptr<const Subject> subject_of(const Scenario& scenario) {
  return scenario.builtin.empty() ? child_process(scenario.program)
                                  : in_process(clients::builtin(scenario.builtin));
}

}  // namespace misfire
