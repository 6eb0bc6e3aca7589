#include "scenarios/suite/runners/test_runner.hpp"

#include <fmt/format.h>

#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/report/finding_text.hpp"

namespace misfire::suite {

std::unique_ptr<TestRunner> test_runner_for(const Program& runner, const RunOnce& run) {
  for (const auto make :
       {cargo_runner, go_runner, ctest_runner, node_runner, pytest_runner, googletest_runner}) {
    if (auto known = make(runner, run)) return known;
  }
  throw InputError(fmt::format(
      "{} is no test runner that misfire knows. Name one of these itself, and not a script that "
      "starts it: pytest, node --test, cargo test, go test, ctest, or a GoogleTest program",
      printable(shell_line(runner.argv))));
}

}  // namespace misfire::suite
