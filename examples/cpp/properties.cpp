// The two mistakes that misfire is for, as properties of code with real sockets and timers.
#include <misfire/gtest.hpp>
#include <misfire/rapidcheck.hpp>
// This must come after GoogleTest's own header.
#include <rapidcheck/gtest.h>

#include "sandbox.hpp"

namespace {

// The lambda runs in a new process, so all that it needs is in its one argument.
misfire::Executable sends_once(const std::string& command) {
  return misfire::in_own_process([](const std::string& line) { return sandbox::run(line); },
                                 command);
}

misfire::Executable retries(const std::string& command) {
  return misfire::in_own_process(
      [](const std::string& line) { return sandbox::run_with_retries(line); }, command);
}

void never_duplicates(misfire::Harness& harness) {
  misfire::require_not_broken(harness.run(misfire::draw_plan(harness)), "at_most_once");
}

TEST(Sandbox, RetriesNeverDuplicateExec) {
  misfire::Harness harness(sends_once("./migrate.sh"));
  EXPECT_TRUE(rc::check([&] { never_duplicates(harness); }));
}

// This is what a failure looks like. rapidcheck shrinks the plan to one fault.
TEST(Sandbox, ABlindRetryDoesDuplicateIt) {
  misfire::Harness harness(retries("./migrate.sh"));
  EXPECT_FALSE(rc::check([&] { never_duplicates(harness); }));
}

RC_GTEST_PROP(Sandbox, ReadsNeverReturnPartialHistory, ()) {
  const auto workload = *misfire::histories();
  misfire::Harness harness(retries("cat /history"), workload.scenario());
  misfire::require_not_broken(harness.run(misfire::draw_plan(harness)), "complete_read");
}

}  // namespace
