#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "fakes/kit/document.hpp"
#include "harness/base/strings.hpp"
#include "scenarios/suite/runners/compiled_runner.hpp"

namespace misfire::suite {
namespace {

constexpr const char* cargo_flags_with_values =
    "-[pFjZ]|--(package|exclude|bin|example|test|bench|features|target|target-dir|profile|jobs|"
    "manifest-path|config|color|message-format)";

Words libtest_names(const std::string& listing) {
  constexpr std::string_view ending = ": test";
  Words names;
  for (const auto line : split(listing, '\n')) {
    if (line.ends_with(ending)) names.emplace_back(line.substr(0, line.size() - ending.size()));
  }
  return names;
}

Words libtest_flags(const std::string& name) {
  return {"--exact", name, "--test-threads=1", "--color=never"};
}

// The code at a panic's place, if that is in a test. The compiler names files from the workspace's
// folder, and a test runs in its package's.
std::string test_code_at(const std::string& file, std::size_t line, std::size_t column,
                         std::filesystem::path folder) {
  while (!exists(folder / file) && folder.has_relative_path()) folder = folder.parent_path();
  const auto lines = source_up_to(folder / file, line);
  const bool is_test_code =
      fits(file, R"((.*/)?tests?(/.*|\.rs))") || std::ranges::any_of(lines, [](const auto& one) {
        return fits(one, R"(\s*#\[(cfg\(test\)|(\w+::)?test\b).*)");
      });
  return is_test_code && !lines.empty() && column <= lines.back().size()
             ? lines.back().substr(column - 1)
             : "";
}

TestEnding libtest_ending(const std::string& output, const std::filesystem::path& folder) {
  // Before Rust 1.73 the message came first.
  static const RE2 panic(
      R"(panicked at (?:'((?s:.*?))', )?([^\s:']+):(\d+):([1-9]\d*)(?::\n((?s:.*?))\n(?:note|stack|\n))?)");
  using enum TestEnding::Kind;
  if (contains(output, "test result: ok. 1 passed")) return {passed};
  if (contains(output, "test result: ok. 0 passed"))
    return {contains(output, "; 1 ignored") ? skipped : missing};
  if (contains(output, "test did not panic as expected")) return {wrong, "it did not panic"};
  std::string before;
  std::string file;
  std::size_t line = 0;
  std::size_t column = 0;
  std::string after;
  if (!RE2::PartialMatch(output, panic, &before, &file, &line, &column, &after)) return {error};
  const auto message = replace_all(before + after, "\n", " ");
  const auto code = test_code_at(file, line, column, folder);
  const bool passes_an_error_on = fits(message, R"(.*: `?Err\(.*)") ||
                                  (code.starts_with("assert!") && asserts_that_a_call_worked(code));
  if (passes_an_error_on || !fits(code, R"((\w+::)*assert\w*!.*)")) return {error, message};
  return {wrong, fmt::format("{}:{}: {}", tool_of(file), line, message)};
}

constexpr Framework libtest{libtest_names, libtest_flags, libtest_ending};

}  // namespace

std::unique_ptr<TestRunner> cargo_runner(const Program& runner, const RunOnce& run) {
  const auto& argv = runner.argv;
  const auto verb = std::ranges::find(argv, "test");
  if (tool_of(argv[0]) != "cargo" || verb == argv.end()) return nullptr;
  const auto dashes = std::find(verb, argv.end(), "--");
  Words build(argv.begin(), dashes);
  append(build, {"--no-run", "--message-format=json-render-diagnostics"});
  Words for_each_test;
  Words to_list{"--list"};
  for (const auto& argument : arguments_in(verb + 1, dashes, cargo_flags_with_values)) {
    if (argument.flag.empty()) to_list.push_back(argument.value);
  }
  for (const auto& argument : arguments_in(dashes == argv.end() ? dashes : dashes + 1, argv.end(),
                                           "-Z|--(skip|test-threads|format|color|logfile)"))
    append(fits(argument.flag, "--(include-)?ignored") ? for_each_test : to_list, argument.words);

  std::vector<TestProgram> programs;
  const auto messages = output_of(build, runner.directory);
  for (const auto line : split(messages, '\n')) {
    const auto built = Tree::parse(line, nullptr, /*allow_exceptions=*/false);
    if (!part(built, "executable").is_string() || part(part(built, "profile"), "test") != true)
      continue;
    const auto folder =
        std::filesystem::path(built["manifest_path"].get<std::string>()).parent_path();
    Words command{built["executable"]};
    append(command, for_each_test);
    programs.push_back({relative(built["target"]["src_path"].get<std::string>(), runner.directory),
                        command,
                        folder,
                        &libtest,
                        to_list,
                        {{"CARGO_MANIFEST_DIR", folder}}});
  }
  // They come in the order in which they were built.
  std::ranges::sort(programs, {}, &TestProgram::label);
  return compiled_runner(runner, run, std::move(programs));
}

}  // namespace misfire::suite
