#include "cli/load.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <mutex>

#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/clients/asio/in_process.hpp"
#include "harness/clients/bridge/dial.hpp"
#include "harness/clients/warm/child_process.hpp"
#include "scenarios/clients/builtins.hpp"
#include "scenarios/suite/suite.hpp"

namespace misfire {
namespace {

Scenario load(const std::filesystem::path& file, const Options& options) {
  try {
    return load_scenario(file, clients::builtin_names(), surroundings_of(options));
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
  if (program.hosts && program.clock == Clock::real)
    throw InputError(
        "world.hosts needs the simulated clock, and so does not go with --upstream either");
}

void say_that_files_were_discarded() {
  static std::once_flag said;
  std::call_once(said, [] {
    Progress(std::nullopt)
        .say(
            "the client's changes to files were discarded after each run; --keep-files DIR saves "
            "them, "
            "and --allow-write PATH makes them real");
  });
}

}  // namespace

Surroundings surroundings_of(const Options& options) {
  return {.upstreams = options.upstreams, .has_real_guest = options.has_real_guest};
}

void apply_options(const Options& options, Scenario& scenario) {
  if (!options.client.empty()) {
    scenario.builtin.clear();
    scenario.program.argv = options.client;
    scenario.program.directory = ".";
  }
  if (scenario.builtin.empty() && scenario.program.argv.empty()) {
    throw InputError(fmt::format(
        "{}name the client after --, as in: misfire {} {}-- {}",
        scenario.file.empty() ? "" : scenario.file.string() + " has no \"client\"; add one, or ",
        options.command, scenario.file.empty() ? "" : "SCENARIO ",
        options.command == "test" ? "pytest" : "node deploy.mjs"));
  }
  choose_clock(options, scenario);
  auto& program = scenario.program;
  program.is_started_again = program.is_started_again || options.rerun;
  if (program.is_started_again &&
      (program.clock == Clock::real || program.service || !scenario.builtin.empty()))
    throw InputError("--rerun needs a program as the client, the simulated clock, and no service");
  scenario.wants_transcripts = true;
  scenario.rules.survives_transient_faults = options.survive;
  scenario.rules.is_strict = options.strict;
  scenario.program.allowed = options.allow;
  scenario.program.sources = options.sources;
  scenario.program.shared_paths = options.allow_write;
  scenario.program.keeps_files = !options.keep_files.empty();
  if (options.keep_files.empty()) scenario.program.on_first_discard = say_that_files_were_discarded;
  scenario.seed = options.seed.value_or(scenario.seed);
}

// All of them first, so that a typo in the last does not wait for the others to run.
std::vector<Scenario> load_scenarios(const Options& options) {
  std::vector<Scenario> scenarios;
  if (options.files.empty())
    scenarios.push_back(
        parse_scenario("no scenario", Scenario().source, {}, surroundings_of(options)));
  for (const auto& path : options.files) {
    for (const auto& file : scenario_files(path)) scenarios.push_back(load(file, options));
  }
  for (auto& scenario : scenarios) apply_options(options, scenario);
  return scenarios;
}

void announce_runs(std::string_view count, const Options& options, const Progress& progress) {
  progress.say(fmt::format(
      "the client will run {} times against {}, one at a time, and its commands really run there",
      count, printable(options.upstreams.front().second)));
}

SearchOptions search_options(const Options& options, const Scenario& scenario, Progress& progress) {
  SearchOptions search{options.depth,
                       options.random,
                       choose_faults(options.faults),
                       options.jobs,
                       {options.shard, options.shards},
                       options.exhaustive};
  search.identity = fmt::format(
      "{} {} {}{}{}", scenario.source, scenario.builtin, options.rerun ? "again " : "",
      options.has_real_guest == true ? "real " : "", fmt::join(scenario.program.argv, " "));
  search.cold = options.cold;
  search.on_slow_start = [&](const std::string& why) { progress.say(why); };
  search.faults.only = options.only;
  search.on_progress = std::bind_front(&Progress::show, &progress);
  // Runs at the same time would share those files, or the upstream.
  if (!options.allow_write.empty() || !options.upstreams.empty()) search.jobs = 1;
  if (!options.upstreams.empty()) {
    search.on_planned = [&](std::size_t plans) {
      announce_runs(fmt::format("about {} more", plans), options, progress);
    };
  }
  return search;
}

// They are not saved, because a file from someone else must not open the network, or change
// real files.
std::vector<std::string> replay_flags(const Options& options) {
  std::vector<std::string> flags(options.strict ? 1 : 0, "--strict");
  for (const auto& address : options.allow) flags.insert(flags.end(), {"--allow", address});
  for (const auto& path : options.allow_write) flags.insert(flags.end(), {"--allow-write", path});
  for (const auto& [provider, address] : options.upstreams)
    flags.insert(flags.end(), {"--upstream", concat({provider, "=", address})});
  return flags;
}

std::shared_ptr<const ClientUnderTest> subject_of(const Scenario& scenario, const Stop& stop) {
  if (!scenario.test.empty()) return child_process(suite::program_of_test(scenario, stop));
  return scenario.builtin.empty() ? child_process(scenario.program)
                                  : in_process(clients::builtin(scenario.builtin));
}

}  // namespace misfire
