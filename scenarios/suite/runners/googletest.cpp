// GoogleTest's programs, alone or as ctest knows them.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "fakes/kit/document.hpp"
#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "scenarios/suite/runners/compiled_runner.hpp"

namespace misfire::suite {
namespace {

Words googletest_names(const std::string& listing) {
  Words names;
  std::string suite;
  for (const auto line : split(listing, '\n')) {
    const auto name = std::string(trim(line.substr(0, line.find("  #"))));
    if (!line.starts_with("  ")) {
      suite = name.ends_with('.') && !contains(name, " ") ? name : "";
    } else if (!suite.empty() && !fits(suite + name, "(.*[./])?DISABLED_.*")) {
      names.push_back(suite + name);
    }
  }
  return names;
}

Words googletest_flags(const std::string& name) {
  return {"--gtest_filter=" + name, "--gtest_color=no", "--gtest_brief=0", "--gtest_repeat=1"};
}

// What was asserted, without the values.
std::string expressions_in(const std::string& message) {
  std::string code;
  for (const auto line : split(message, '\n')) {
    if (!trim(line).starts_with("Which is:") && !trim(line).starts_with("Actual:"))
      (code += line.substr(0, line.find(", actual:"))) += '\n';
    // A message of the user's follows.
    if (line.starts_with("Expected: ")) break;
  }
  return code;
}

TestEnding googletest_ending(const std::string& output, const std::filesystem::path& /*folder*/) {
  static const RE2 first_failure(
      R"((?m)([^/\n]*): Failure\n((?s:.*?))\n*(?:^\[  [A-Z]|^.*: Failure$|\z))");
  std::string place;
  std::string message;
  using enum TestEnding::Kind;
  if (!RE2::PartialMatch(output, first_failure, &place, &message)) {
    return {contains(output, "[  SKIPPED ]")           ? skipped
            : contains(output, "[  PASSED  ] 1 test")  ? passed
            : contains(output, "[  PASSED  ] 0 tests") ? missing
                                                       : error};
  }
  const bool passes_an_error_on = place.ends_with("unknown file") ||
                                  (contains(message, "Actual: it throws")
                                       ? !contains(message, "it throws nothing")
                                       : asserts_that_a_call_worked(expressions_in(message)));
  if (passes_an_error_on) return {error, replace_all(message, "\n", " ")};
  return {wrong, concat({place, ": ", replace_all(message, "\n", " ")})};
}

constexpr Framework googletest{googletest_names, googletest_flags, googletest_ending};

bool is_a_googletest(const std::filesystem::path& file) {
  constexpr std::size_t largest = std::size_t{4} << 30;
  if (!is_regular_file(file)) return false;
  const auto bytes = read_file(file, largest);
  return contains(bytes, "list_tests") ? contains(bytes, "gtest_") : contains(bytes, "libgtest");
}

TestProgram googletest_program(std::string label, Words argv, std::filesystem::path folder) {
  return {
      std::move(label), std::move(argv), std::move(folder), &googletest, {"--gtest_list_tests"}};
}

void take_properties(const Tree& test, TestProgram& program) {
  for (const auto& property : part(test, "properties")) {
    if (property["name"] == "WORKING_DIRECTORY")
      program.folder = property["value"].get<std::string>();
    if (property["name"] != "ENVIRONMENT") continue;
    for (const std::string setting : property["value"]) {
      const auto name = setting.substr(0, setting.find('='));
      program.environment.emplace_back(name,
                                       setting.substr(std::min(name.size() + 1, setting.size())));
    }
  }
}

// A search that misfire_add_search() registered is among them.
bool is_left_out(const Tree& test) {
  return std::ranges::any_of(part(test, "properties"), [](const Tree& property) {
    const auto& value = property["value"];
    return property["name"] == "LABELS"
               ? std::find(value.begin(), value.end(), "misfire") != value.end()
               : (property["name"] == "DISABLED" || property["name"] == "WILL_FAIL") &&
                     value == true;
  });
}

}  // namespace

std::unique_ptr<TestRunner> googletest_runner(const Program& runner, const RunOnce& run) {
  const auto file = runner.directory / runner.argv[0];
  if (contains(runner.argv[0], "/") && !exists(file))
    throw InputError(
        fmt::format("there is no program at {}; build it first", printable(runner.argv[0])));
  if (!is_a_googletest(file)) return nullptr;
  // PATH does not lead to it, so a saved finding must.
  auto own = runner;
  own.argv[0] = "./" + proximate(file, runner.directory).string();
  return compiled_runner(own, run,
                         {googletest_program(runner.argv[0], own.argv, runner.directory)});
}

std::unique_ptr<TestRunner> ctest_runner(const Program& runner, const RunOnce& run) {
  if (tool_of(runner.argv[0]) != "ctest") return nullptr;
  auto listing = runner.argv;
  listing.emplace_back("--show-only=json-v1");
  const auto output = output_of(listing, runner.directory);
  const auto listed = Tree::parse(output.substr(std::min(output.find('{'), output.size())), nullptr,
                                  /*allow_exceptions=*/false);
  std::map<std::string, bool> known;
  std::vector<TestProgram> programs;
  for (const auto& test : part(listed, "tests")) {
    if (is_left_out(test)) continue;
    const std::string name = test["name"];
    if (!test.contains("command"))
      throw InputError(fmt::format("ctest has no program for {}; build it first", printable(name)));
    const Words argv = test["command"];
    if (!known.contains(argv[0])) known[argv[0]] = is_a_googletest(argv[0]);
    programs.push_back(known[argv[0]] ? googletest_program(name, argv, runner.directory)
                                      : TestProgram{name, argv, runner.directory});
    take_properties(test, programs.back());
  }
  return compiled_runner(runner, run, std::move(programs));
}

}  // namespace misfire::suite
