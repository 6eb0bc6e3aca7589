#include "scenarios/suite/runners/compiled_runner.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <fstream>

#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/clients/process/claims.hpp"
#include "harness/clients/process/own_code.hpp"
#include "harness/judge/baseline_checks.hpp"

namespace misfire::suite {
namespace {

std::vector<Claim> claims_for(const std::string& test, const TestEnding& ending, int status) {
  constexpr std::size_t longest = 4000;
  const auto text = ending.text.substr(0, longest);
  using enum TestEnding::Kind;
  if (ending.kind == skipped) return {{std::string(skip_call), false, "the test was skipped"}};
  if (ending.kind == missing) return {{test, false, "there is no such test"}};
  if (ending.kind == wrong)
    return {{test, false, "a check failed: " + text, Claim::Kind::failed_check}};
  if (ending.kind == error || status != 0)
    return {{test, false, text.empty() ? describe_status(status) : text}};
  // Nothing shows whether it caught an error that it expected.
  return {{test, true, ""}, {"any error that it expects", true, "", Claim::Kind::expected_error}};
}

class CompiledRunner final : public TestRunner {
 public:
  CompiledRunner(Program runner, const RunOnce& run, std::vector<TestProgram> programs)
      : runner_(std::move(runner)), programs_(std::move(programs)) {
    for (const auto& program : programs_) {
      for (auto& name : names_in(program, run)) entries_.push_back({std::move(name), &program});
    }
  }

  Listing list() const override {
    std::map<std::string_view, int> uses;
    for (const auto& entry : entries_) ++uses[entry.name];
    Listing listing;
    for (const auto& entry : entries_)
      listing.tests.push_back({uses[entry.name] == 1 ? entry.name : entry.full_name()});
    return listing;
  }

  Program program_for(const Job& job, Program settings) const override {
    const auto& test = job.tests.front();
    const auto entry = std::ranges::find_if(
        entries_, [&](const Entry& one) { return one.name == test || one.full_name() == test; });
    if (entry == entries_.end()) throw InputError("the runner has no test " + printable(test));
    auto program = started(*entry->program, std::move(settings));
    if (const auto* framework = entry->program->framework) {
      append(program.argv, framework->to_run(entry->name));
      program.read_claims = [test, framework, folder = program.directory](
                                int status, const std::string& output, const std::string& errors) {
        return claims_for(test, framework->ending_in(output + errors, folder), status);
      };
    }
    return program;
  }

  Words command_to_save() const override { return runner_.argv; }

 private:
  struct Entry {
    std::string name;
    const TestProgram* program = nullptr;

    std::string full_name() const { return concat({program->label, ": ", name}); }
  };

  Program started(const TestProgram& tests, Program settings) const {
    if (settings.root.empty()) settings.root = project_root_of(runner_.directory);
    settings.argv = tests.argv;
    settings.directory = tests.folder;
    settings.own_files = tests.own_files;
    settings.environment.insert(settings.environment.begin(), tests.environment.begin(),
                                tests.environment.end());
    return settings;
  }

  Words names_in(const TestProgram& tests, const RunOnce& run) const {
    if (tests.framework == nullptr) return {tests.label};
    auto program = started(tests, runner_);
    append(program.argv, tests.to_list);
    const auto listed = run(program);
    if (listed.claims.empty() || !listed.claims[0].ok) {
      throw InputError(with_last_lines(
          fmt::format("{} could not list its tests: {}", printable(tests.label), listed.end_reason),
          listed.output + listed.error_output));
    }
    return tests.framework->names_in(listed.claims[0].text);
  }

  Program runner_;
  std::vector<TestProgram> programs_;
  std::vector<Entry> entries_;
};

}  // namespace

std::unique_ptr<TestRunner> compiled_runner(const Program& runner, const RunOnce& run,
                                            std::vector<TestProgram> programs) {
  return std::make_unique<CompiledRunner>(runner, run, std::move(programs));
}

bool asserts_that_a_call_worked(const std::string& code) {
  static const std::string name =
      R"((?:\b(?:ec|err|error|error_code)|[a-z](?:Err|_ec|_err|_error))\b)";
  // `err` may also be what a command printed, and `error` a number. Then it is compared with text
  // or an amount. GoogleTest prints the two sides of an equality on two lines.
  static const std::string with = R"(\)?[ ]*(?:\n|[=!]=|[<>]=?)\s*\(?)";
  static const std::string value = R"((?:"(?:\\.|[^"\\])+"|\b[0-9.]*[1-9][0-9.]*))";
  static const RE2 as_a_value(concat({name, with, value, "|", value, with, R"([\w.>-]*?)", name}));
  static const RE2 literal(R"("(\\.|[^"\\])*")");
  static const RE2 about_an_error(
      name + R"(|NoError|NilError|[.>](ok|is_ok|has_value|failed)\(\)|\b(IsOk|Ok)\(|_OK\()");
  auto rest = code;
  RE2::GlobalReplace(&rest, as_a_value, "");
  RE2::GlobalReplace(&rest, literal, "");
  return RE2::PartialMatch(rest, about_an_error);
}

Words source_up_to(const std::filesystem::path& file, std::size_t line) {
  Words lines;
  std::ifstream text(file);
  for (std::string next; lines.size() < line && std::getline(text, next);) lines.push_back(next);
  return lines.size() == line ? lines : Words{};
}

}  // namespace misfire::suite
