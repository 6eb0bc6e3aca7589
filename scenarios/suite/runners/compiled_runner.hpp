// A runner whose tests are in programs that start quickly. Each test gets a process of its own, and
// its result is read from what that prints.
#pragma once

#include "scenarios/suite/runners/command_line.hpp"
#include "scenarios/suite/runners/test_runner.hpp"

namespace misfire::suite {

struct TestEnding {
  enum class Kind { passed, skipped, missing, wrong, error };
  Kind kind = Kind::error;
  std::string text{};  // For an error, the exit status stands in if this is empty.
};

// How one test framework's programs are spoken to.
struct Framework {
  // From a program's output with `TestProgram::to_list`.
  Words (*names_in)(const std::string& listing);
  Words (*to_run)(const std::string& name);
  // From its output and error output. Source files are named from `folder`.
  TestEnding (*ending_in)(const std::string& output, const std::filesystem::path& folder);
};

struct TestProgram {
  std::string label;  // It tells apart the tests of one name.
  Words argv;
  std::filesystem::path folder;
  const Framework* framework = nullptr;  // With none, the program is one test, named by its label.
  Words to_list{};
  Fields environment{};
  std::shared_ptr<const void> own_files{};
};

std::unique_ptr<TestRunner> compiled_runner(const Program& runner, const RunOnce& run,
                                            std::vector<TestProgram> programs);

// Where errors are values, a test passes one on by asserting that there is none. So such an
// assertion's failure is a loud failure, and no wrong answer.
bool asserts_that_a_call_worked(const std::string& code);
// The lines of a source file, up to and with that one. None if it cannot be read.
Words source_up_to(const std::filesystem::path& file, std::size_t line);

}  // namespace misfire::suite
