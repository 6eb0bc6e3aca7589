// `Harness` with a client in another process, and a world that is written in C++.
#include <gmock/gmock.h>

#include "misfire/gtest.hpp"
#include "misfire/scenario_world.hpp"
#include "misfire/workload.hpp"

namespace misfire::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

#ifdef __x86_64__

// It sends the first job of the workload, up to `attempts` times, and prints the reply.
Executable curl_for(const Workload& workload, const std::string& attempts) {
  const auto* script = R"(job=${0#?}; curl -fs -m 30 --retry $((attempts - 1)) --retry-all-errors \
    $MISFIRE_SANDBOX_URL/process -d "${job%%,*}, \"waitForCompletion\": true}")";
  return {{"sh", "-c", script, workload.jobs_as_json()}, ".", {{"attempts", attempts}}};
}

TEST(AnExecutable, RunsTheJobsOfAWorkloadUnderAPlan) {
  const Workload workload{{{.command = "./job 1", .takes = 7s}}};
  const Plan plan{{.on = "sandbox.exec", .fault = "lose_reply"}};
  const auto blind = Harness(curl_for(workload, "2"), workload.scenario()).run(plan);
  EXPECT_TRUE(breaks(blind, "at_most_once"));
  EXPECT_GE(blind.simulated_time, 14s);
  EXPECT_TRUE(holds(Harness(curl_for(workload, "1"), workload.scenario()).run(plan)));
}

TEST(AnExecutable, SeesATypedWorld) {
  const ScenarioWorld world{
      .commands = {{.match = "./job", .output = {"a", "b"}, .exit = 7, .takes = 2s}},
      .containers = {{{.name = "db", .running = false}}}};
  const auto answer = R"({"answer": "*\"exitCode\":7*\"stdout\":\"ab\"*"})";
  EXPECT_TRUE(holds(Harness(curl_for({{{"./job"}}}, "1"), world.scenario(answer)).run()));
  EXPECT_FALSE(holds(Harness(curl_for({{{"./other"}}}, "1"), world.scenario(answer)).run()));
}

TEST(AnExecutable, CanBeAFunctionOfThisProgram) {
  const auto client = in_own_process(
      [](const std::string& input) -> std::string {
        std::ignore = std::system("curl -so /dev/null $MISFIRE_SANDBOX_URL/health");  // NOLINT
        throw std::runtime_error(std::to_string(input.size()) + " bytes, ending in " +
                                 input.substr(2));
      },
      std::string("a\0{HOME}", 8));
  EXPECT_THAT(Harness(client).run().text, HasSubstr("8 bytes, ending in {HOME}"));
}

#endif

}  // namespace
}  // namespace misfire::test
