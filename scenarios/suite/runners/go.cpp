#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/clients/system/scratch.hpp"
#include "scenarios/suite/runners/compiled_runner.hpp"

namespace misfire::suite {
namespace {

// Those of the test's program that are about the whole suite.
constexpr const char* go_reporting =
    "--?(count|timeout|parallel|cpu|shuffle|bench.*time|bench|\\w+profile|outputdir|vet)";
constexpr const char* go_build_flags =
    "--?(C|p|tags|mod|modfile|overlay|(ld|gc|asm)flags|covermode|coverpkg|buildmode|pgo)";

Words go_names(const std::string& listing) {
  Words names;
  for (const auto line : split(listing, '\n')) {
    if (fits(std::string(line), "Test\\S*")) names.emplace_back(line);
  }
  return names;
}

Words go_flags(const std::string& name) {
  return {"-test.run=^" + name + '$', "-test.v"};
}

// The last line, after the `if` that it is the body of.
std::string with_its_condition(const Words& lines) {
  const auto depth = [](const std::string& line) { return line.find_first_not_of(" \t"); };
  const auto above = std::find_if(lines.rbegin(), lines.rend(), [&](const std::string& line) {
    return depth(line) < depth(lines.back());
  });
  const bool is_a_body = above != lines.rend() && fits(*above, R"(\s*(} else )?(if|case) .*)");
  return is_a_body && !fits(lines.back(), R"(\s*(require|assert)\..*)") ? *above : lines.back();
}

TestEnding go_ending(const std::string& output, const std::filesystem::path& folder) {
  static const RE2 logged(R"((?m)^\s+(\S+\.go):(\d+): (.*))");
  static const RE2 panic("(?m)^panic: (.*)");
  using enum TestEnding::Kind;
  if (contains(output, "testing: warning: no tests to run")) return {missing};
  if (contains(output, "\n--- SKIP: ")) return {skipped};
  if (contains(output, "\n--- PASS: ")) return {passed};
  std::string file;
  std::size_t line = 0;
  std::string message;
  for (re2::StringPiece rest(output); RE2::FindAndConsume(&rest, logged, &file, &line, &message);) {
    const auto lines = source_up_to(folder / file, line);
    if (!lines.empty() && fits(lines.back(), R"(.*\.Logf?\(.*)")) continue;
    const auto check = lines.empty() ? "" : with_its_condition(lines);
    // `err != nil || got != want` has found no error if it prints one as <nil>.
    const bool lacks_an_error =
        fits(check, R"(.*[eE]rr\w* == nil \{.*)") || contains(message, "<nil>");
    if (asserts_that_a_call_worked(check) && !lacks_an_error) return {error, message};
    return {wrong, fmt::format("{}:{}: {}", file, line, message)};
  }
  return {error, RE2::PartialMatch(output, panic, &message) ? message : ""};
}

constexpr Framework go_testing{go_names, go_flags, go_ending};

}  // namespace

std::unique_ptr<TestRunner> go_runner(const Program& runner, const RunOnce& run) {
  const auto& argv = runner.argv;
  if (tool_of(argv[0]) != "go" || argv.size() < 2 || argv[1] != "test") return nullptr;
  const auto own = std::ranges::find(argv, "-args");
  Words packages;
  Words build_flags;
  Words for_each_test(own == argv.end() ? own : own + 1, argv.end());
  std::string selected = ".";
  for (const auto& [flag, value, words] : arguments_in(
           argv.begin() + 2, own, concat({"--?(run|skip)|", go_reporting, "|", go_build_flags}))) {
    if (flag.empty()) packages.push_back(value);
    if (fits(flag, go_build_flags) || fits(flag, "--?(race|trimpath)")) append(build_flags, words);
    // Subtests are part of their parent.
    if (fits(flag, "--?run")) selected = value.substr(0, value.find('/'));
    if (fits(flag, "--?short")) for_each_test.emplace_back("-test.short");
    if (fits(flag, "--?skip")) for_each_test.push_back("-test.skip=" + value);
  }
  const auto go = [&](const std::string& verb, const Words& more) {
    Words command{argv[0], verb};
    append(command, build_flags);
    append(command, more);
    return output_of(command, runner.directory);
  };
  packages.insert(packages.begin(),
                  "-f={{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}} {{.Dir}}{{end}}");
  const auto built = std::make_shared<Scratch>();
  std::vector<TestProgram> programs;
  const auto listed = go("list", packages);
  for (const auto line : split(listed, '\n')) {
    if (line.empty()) continue;
    const std::string package(line.substr(0, line.find(' ')));
    Words command{fmt::format("{}/{}.test", built->path(), programs.size())};
    go("test", {"-c", "-o", command[0], package});
    append(command, for_each_test);
    programs.push_back({package,
                        command,
                        line.substr(package.size() + 1),
                        &go_testing,
                        {"-test.list=" + selected},
                        {},
                        built});
  }
  return compiled_runner(runner, run, std::move(programs));
}

}  // namespace misfire::suite
