#include "cli/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire {
namespace {

CLI::Validator one_of(const std::string& noun, const std::vector<std::string>& names) {
  return {[=](const std::string& value) {
            return std::ranges::count(names, value) > 0 ? "" : unknown_name(noun, value, names);
          },
          fmt::format("{}", fmt::join(names, "|"))};
}

CLI::Validator whole_number(std::int64_t least, std::int64_t most) {
  return {[=](const std::string& value) -> std::string {
            const auto number = parse_integer(value);
            if (number && *number >= least && *number <= most) return "";
            return "expected a whole number from " + std::to_string(least) + " to " +
                   std::to_string(most) + ", not " + printable(value);
          },
          ""};
}

void add_coverage_option(CLI::App& command, Options& options) {
  command
      .add_option("--require-coverage", options.required_coverage,
                  "Let a search that its budget cut short pass, if it ran this much of its plans")
      ->type_name("PERCENT")
      ->check(whole_number(0, 100));
}

void add_out_option(CLI::App& command, Options& options) {
  command.add_option("--out", options.out, "Where scenarios are saved; run saves none without it")
      ->type_name("DIR")
      ->each([&](const std::string&) { options.out_was_given = true; })
      ->capture_default_str();
}

void add_report_options(CLI::App& command, Options& options) {
  command.add_option("--json", options.json, "Write a JSON report")->type_name("FILE");
  command.add_option("--junit", options.junit, "Write JUnit XML")->type_name("FILE");
  command.add_option("--sarif", options.sarif, "Write SARIF, for code scanning")->type_name("FILE");
  command.add_option("--html", options.html, "Write a page with the findings")->type_name("FILE");
  auto* known = command.add_option("--known", options.known, "Findings listed here fail nothing")
                    ->type_name("FILE");
  command.add_flag("--accept", options.accept, "Add the new findings to that file")->needs(known);
}

void read_shard(const std::string& text, Options& options) {
  const auto parts = split(text, '/');
  const auto index = parts.size() == 2 ? parse_integer(parts[0]).value_or(-1) : -1;
  const auto count = parts.size() == 2 ? parse_integer(parts[1]).value_or(0) : 0;
  if (index < 0 || index >= count || count > 100'000) {
    throw InputError("--shard: expected I/N with I from 0 to N-1, such as 0/3, not " +
                     printable(text));
  }
  options.shard = static_cast<std::size_t>(index);
  options.shards = static_cast<std::size_t>(count);
}

void read_budget(const std::string& text, Options& options) {
  options.budget = parse_duration(text);
  if (!options.budget)
    throw InputError("--budget: expected a duration such as 60s or 10m, not " + printable(text));
}

std::size_t available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void read_upstream(const std::string& text, Options& options) {
  const auto equals = text.find('=');
  if (equals == std::string::npos || equals + 1 == text.size()) {
    throw InputError(
        "--upstream: expected PROVIDER=ADDRESS, such as docker=unix:///tmp/d.sock, not " +
        printable(text));
  }
  const auto provider = text.substr(0, equals);
  if (std::ranges::count(options.upstreams, provider, [](auto& known) { return known.first; }) > 0)
    throw InputError("--upstream: " + printable(provider) + " is given twice");
  options.upstreams.emplace_back(provider, text.substr(equals + 1));
}

void add_guest_option(CLI::App& command, Options& options) {
  command
      .add_option_function<std::string>(
          "--guest", [&](const auto& kind) { options.has_real_guest = kind == "real"; },
          "Model commands, or really run them in a sealed guest; model by default")
      ->type_name("")
      ->check(one_of("guest", {"model", "real"}));
}

void add_reach_options(CLI::App& command, Options& options) {
  add_guest_option(command, options);
  command
      .add_option("--clock", options.clock,
                  "What a child program's time follows; simulated by default")
      ->type_name("")
      ->check(one_of("clock", {"simulated", "real"}));
  command
      .add_option("--allow", options.allow,
                  "Let the client reach HOST:PORT or a socket path besides the fakes")
      ->type_name("ADDRESS")
      ->allow_extra_args(false);
  command
      .add_option("--allow-write", options.allow_write,
                  "Let the client's changes to this file or folder reach the real one")
      ->type_name("PATH")
      ->check([](const std::string& path) { return path.empty() ? "expected a path" : ""; })
      ->allow_extra_args(false);
  command
      .add_option_function<std::vector<std::string>>(
          "--upstream",
          [&](const auto& texts) {
            for (const auto& text : texts) read_upstream(text, options);
          },
          "Pass a provider's requests on to a real, disposable server")
      ->type_name("PROVIDER=ADDRESS")
      ->allow_extra_args(false);
}

void add_run_options(CLI::App& command, Options& options) {
  command.footer("A client given after -- replaces the scenario's, and runs in this folder.");
  add_out_option(command, options);
  command.add_option("--seed", options.seed, "Seed for ids and the client's randomness")
      ->type_name("N")
      ->check(whole_number(0, INT64_MAX));
  add_reach_options(command, options);
  command
      .add_option("--source", options.sources, "Code that counts as yours, besides the project's")
      ->type_name("PATH")
      ->check(CLI::ExistingPath.description(""))
      ->allow_extra_args(false);
  command.add_option("--jobs", options.jobs, "Runs at a time; one for each core by default")
      ->type_name("N")
      ->check(whole_number(1, 256));
}

CLI::App* add_client_command(CLI::App& app, Options& options, const char* name, const char* about) {
  auto* command = app.add_subcommand(name, about);
  command->add_option("scenario", options.files, "Scenario files, or folders of them")
      ->type_name("PATH");
  command->add_flag("--verbose", options.verbose,
                    "Show each request, reply and command, and what the client printed");
  add_report_options(*command, options);
  command
      ->add_option("--keep-files", options.keep_files,
                   "Save the files that each reported run wrote")
      ->type_name("DIR");
  add_run_options(*command, options);
  command->add_flag("--survive", options.survive,
                    "Giving up on a transient fault, with a safe way on, is a finding");
  command->add_flag("--rerun", options.rerun,
                    "Start the client again after a crash or a loud failure, as a scheduler would");
  command->add_flag("--strict", options.strict, "Every note is a finding");
  return command;
}

void add_search_options(CLI::App& command, Options& options) {
  command
      .add_option_function<std::string>(
          "--budget", [&](const auto& text) { read_budget(text, options); },
          "End within this much real time")
      ->type_name("TIME");
  command.add_option("--depth", options.depth, "Faults in one plan")
      ->type_name("N")
      ->check(whole_number(0, 8))
      ->capture_default_str();
  command.add_option("--random", options.random, "Further random plans")
      ->type_name("N")
      ->check(whole_number(0, 10'000'000));
  command.add_option("--faults", options.faults, "Kinds to try, with commas between, or all")
      ->type_name("LIST")
      ->delimiter(',')
      ->allow_extra_args(false);
  command
      .add_option("--only", options.only,
                  "Fault only requests whose operation, command, source file or function matches")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  command.add_flag("--exhaustive", options.exhaustive,
                   "Try every fault on every request, and skip no plan");
  command.add_flag("--cold", options.cold, "Start the client from nothing for every plan");
}

CLI::App* add_search_command(CLI::App& app, Options& options, const char* name, const char* about) {
  auto* check = add_client_command(app, options, name, about);
  add_search_options(*check, options);
  check
      ->add_option_function<std::string>(
          "--shard", [&](const auto& text) { read_shard(text, options); },
          "Make one part of the search, counted from 0")
      ->type_name("I/N");
  add_coverage_option(*check, options);
  return check;
}

void add_test_command(CLI::App& app, Options& options) {
  auto* test =
      add_search_command(app, options, "test", "Make one search over an existing test suite");
  test->get_option("scenario")->description("The world, if the tests need one")->expected(0, 1);
  test->footer(
      "After -- comes the runner: pytest, node --test, cargo test, go test, ctest, or a GoogleTest "
      "program.");
  test->add_option("--test-results", options.test_results)->group("");
}

void add_reproduce_command(CLI::App& app, Options& options) {
  auto* reproduce = app.add_subcommand(
      "reproduce", "Search for faults that make the client print an error that you saved");
  reproduce->add_option("file", options.error_file, "The error")->type_name("FILE")->required();
  reproduce->add_option("scenario", options.files, "The world, if it needs one")
      ->type_name("FILE")
      ->expected(0, 1);
  add_run_options(*reproduce, options);
  add_search_options(*reproduce, options);
}

void add_init_command(CLI::App& app, Options& options) {
  auto* init =
      app.add_subcommand("init", "Write a first scenario, from one run of the client after --");
  init->add_option("--openapi", options.openapi, "Draft routes from this JSON or YAML file")
      ->type_name("FILE");
  init->add_option("--out", options.out,
                   "The file to write, or its folder; ./misfire.json by default")
      ->type_name("PATH");
  init->preparse_callback([&](std::size_t) { options.out = "."; });
  add_reach_options(*init, options);
}

void add_other_commands(CLI::App& app, Options& options) {
  add_init_command(app, options);
  add_reproduce_command(app, options);
  auto* import =
      app.add_subcommand("import", "Draft scenarios from a traceback, a log or a HAR file");
  import->add_option("file", options.files, "The evidence; standard input by default")
      ->type_name("FILE")
      ->expected(0, 1);
  import->footer("A client given after -- is written into the drafts.");
  add_out_option(*import, options);
  auto* serve = app.add_subcommand("serve", "Keep the fakes up, with a control API");
  serve->add_option("scenario", options.files, "What each world starts as")
      ->type_name("FILE")
      ->expected(0, 1);
  serve
      ->add_option("--listen", options.listen,
                   "A port on loopback, or a socket's path; any free port by default")
      ->type_name("PORT|PATH");
  add_guest_option(*serve, options);
  auto* merge = app.add_subcommand("merge", "Join the JSON reports of a search's shards");
  merge->add_option("report", options.files, "One for each shard")->type_name("FILE")->required();
  add_report_options(*merge, options);
  add_coverage_option(*merge, options);
  app.add_subcommand("list", "Print a reference")
      ->add_option("topic", options.topic)
      ->type_name("")
      ->required()
      ->check(one_of("topic", {"faults", "operations", "invariants", "clients", "variables"}));
  app.add_subcommand("schema", "Print the JSON Schema of scenario files, for editors");
}

// CLI11 says only that such a word was not expected.
void reject_unknown_words(const CLI::App& app, const std::vector<std::string>& arguments) {
  if (arguments.empty() || arguments[0].starts_with('-')) return;
  std::vector<std::string> names;
  for (const auto* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (std::ranges::count(names, arguments[0]) == 0)
    throw InputError(unknown_name("command", arguments[0], names));
  names.clear();
  for (const auto* option : app.get_subcommand(arguments[0])->get_options()) {
    for (const auto& name : option->get_lnames()) names.push_back("--" + name);
  }
  for (const auto& argument : arguments) {
    const auto flag = argument.substr(0, argument.find('='));
    if (flag.starts_with("--") && std::ranges::count(names, flag) == 0) {
      throw InputError(unknown_name(arguments[0] + " option", flag, names));
    }
  }
}

}  // namespace

std::variant<Options, int> parse_options(std::vector<std::string> arguments) {
  Options options;
  options.jobs = available_cores();
  if (const auto dashes = std::ranges::find(arguments, "--"); dashes != arguments.end()) {
    options.client.assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
    if (options.client.empty()) throw InputError("there is no client after --");
  }

  CLI::App app(
      "Finds the failure that makes a sandbox client run a command twice or return half a history.",
      "misfire");
  app.footer(
      "Start with: misfire check -- CLIENT [ARGUMENT...]\n"
      "Exit status: 0 pass, 1 finding, 2 bad input, 3 inconclusive, 4 a bug in misfire.");
  app.set_version_flag("--version", "misfire " MISFIRE_VERSION);
  app.require_subcommand(1);
  add_search_command(app, options, "check", "Search for faults that break the client");
  add_test_command(app, options);
  add_client_command(app, options, "run", "Run exactly a scenario's faults")
      ->get_option("scenario")
      ->required();
  add_client_command(app, options, "shrink",
                     "Find the fewest, simplest faults that break the same invariant")
      ->get_option("scenario")
      ->required();
  add_other_commands(app, options);

  if (arguments.empty()) throw InputError("no command was given\n\n" + app.help());
  reject_unknown_words(app, arguments);
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) throw InputError(error.what());
    return app.exit(error);
  }
  options.command = app.get_subcommands().front()->get_name();
  return options;
}

}  // namespace misfire
