#include "scenarios/program/options.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "harness/text/input_error.hpp"
#include "harness/text/strings.hpp"

namespace misfire {
namespace {

CLI::Validator one_of(const std::string& noun, const std::vector<std::string>& names) {
  return {[=](const std::string& value) {
            return std::ranges::count(names, value) > 0 ? "" : unknown_name(noun, value, names);
          },
          CLI::detail::join(names, "|")};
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

void add_out_option(CLI::App& command, Options& options) {
  command.add_option("--out", options.out, "Where scenarios are saved")
      ->type_name("DIR")
      ->capture_default_str();
}

CLI::App* add_client_command(CLI::App& app, Options& options, const char* name, const char* about) {
  auto* command = app.add_subcommand(name, about);
  command->footer("A client given after -- replaces the scenario's, and runs in this folder.");
  command->add_option("scenario", options.files, "Scenario files, or folders of them")
      ->type_name("PATH");
  command->add_option("--json", options.json, "Write a JSON report")->type_name("FILE");
  add_out_option(*command, options);
  command->add_option("--seed", options.seed, "Seed for ids and the client's randomness")
      ->type_name("N")
      ->check(whole_number(0, INT64_MAX));
  command
      ->add_option("--clock", options.clock,
                   "What a child program's time follows; simulated by default")
      ->type_name("")
      ->check(one_of("clock", {"simulated", "real"}));
  command
      ->add_option("--allow", options.allow,
                   "Let the client reach HOST:PORT or a socket path besides the fakes")
      ->type_name("ADDRESS")
      ->allow_extra_args(false);
  command->add_option("--jobs", options.jobs, "Runs at a time")
      ->type_name("N")
      ->check(whole_number(1, 256));
  return command;
}

void add_search_options(CLI::App& command, Options& options) {
  command.add_option("--depth", options.depth, "Faults in one plan")
      ->type_name("N")
      ->check(whole_number(0, 8))
      ->capture_default_str();
  command.add_option("--random", options.random, "Further random plans")
      ->type_name("N")
      ->check(whole_number(0, INT32_MAX));
  command.add_option("--faults", options.faults, "Kinds to try, with commas between, or all")
      ->type_name("LIST")
      ->delimiter(',')
      ->allow_extra_args(false);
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
  add_search_options(
      *add_client_command(app, options, "check", "Search for faults that break the client"),
      options);
  add_client_command(app, options, "run", "Run exactly a scenario's faults")
      ->get_option("scenario")
      ->required();
  add_client_command(app, options, "shrink",
                     "Find the fewest, simplest faults that break the same invariant")
      ->get_option("scenario")
      ->required();
  auto* import =
      app.add_subcommand("import", "Draft scenarios from a traceback, a log or a HAR file");
  import->add_option("file", options.files, "The evidence; standard input by default")
      ->type_name("FILE")
      ->expected(0, 1);
  add_out_option(*import, options);
  app.add_subcommand("list", "Print a reference")
      ->add_option("topic", options.topic)
      ->type_name("")
      ->required()
      ->check(one_of("topic", {"faults", "operations", "invariants", "clients"}));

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
