// What a search needs of a test runner: its tests, and a program that runs some of them.
#pragma once

#include <functional>
#include <memory>

#include "harness/clients/process/program.hpp"

namespace misfire::suite {

struct Test {
  std::string name;
  std::string group{};  // If it is set, the tests that have it can run in one process.
  std::vector<std::string> shares{};  // The set-up that it has in common with other tests.
  std::string scenario{};             // The text of its own, if it has one.
  std::filesystem::path scenario_file{};
  bool opts_out = false;
  bool has_own_faults = false;
  bool expects_failure = false;
};

struct Listing {
  std::vector<Test> tests;
  std::vector<std::string> problems{};  // Why there may be more.
};

struct Job {
  // Several tests are told apart by marks; see dry_runs.hpp. One test claims its result as any
  // client does.
  std::vector<std::string> tests;
  bool wants_report = false;  // Also claim the runner's own report, as the call `report_call`.
  bool has_own_faults = false;
};

inline constexpr std::string_view report_call = "misfire:report";
// The call whose error says that the test was skipped, or failed as it was expected to.
inline constexpr std::string_view skip_call = "misfire:skipped";

// Runs a program under misfire with no fault.
using RunOnce = std::function<Ledger(const Program&)>;

// Its functions throw InputError.
class TestRunner {
 public:
  virtual ~TestRunner() = default;
  virtual Listing list() const = 0;
  // `settings` says all but what to run. Called from many threads.
  virtual Program program_for(const Job& job, Program settings) const = 0;
  // Without the words that are only about reports or speed, for a saved finding.
  virtual std::vector<std::string> command_to_save() const = 0;
};

// Each gives null if `runner.argv` is no command of its kind.
std::unique_ptr<TestRunner> pytest_runner(const Program& runner, const RunOnce& run);
std::unique_ptr<TestRunner> node_runner(const Program& runner, const RunOnce& run);
std::unique_ptr<TestRunner> cargo_runner(const Program& runner, const RunOnce& run);
std::unique_ptr<TestRunner> go_runner(const Program& runner, const RunOnce& run);
std::unique_ptr<TestRunner> ctest_runner(const Program& runner, const RunOnce& run);
std::unique_ptr<TestRunner> googletest_runner(const Program& runner, const RunOnce& run);

// Builds the tests if the runner does so, outside misfire.
std::unique_ptr<TestRunner> test_runner_for(const Program& runner, const RunOnce& run);

}  // namespace misfire::suite
