// The two claims that misfire exists to check, on all three fakes. Each holds for a careful client,
// and the same generators falsify it for a mistaken one.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <nlohmann/json.hpp>

#include "harness/base/big_endian.hpp"
#include "misfire/rapidcheck.hpp"
#include "scenarios/clients/container_retry.hpp"
#include "scenarios/clients/gateway_history.hpp"
#include "scenarios/clients/retried_exec.hpp"

namespace misfire::clients::headline {
namespace {

using RunJob = Workload::RunJob;

struct Clients {
  const char* fake;
  RunJob careful;
  RunJob retries_blindly;
  RunJob takes_what_came;
};

Task<std::string> docker_exec_without_checks(Environment& environment, const Job& job) {
  HttpConnection connection(environment, "docker");
  const nlohmann::json config{{"Cmd", {"sh", "-c", job.command}}, {"AttachStdout", true}};
  const HttpRequest create{"POST", "/containers/box/exec", config.dump()};
  const auto created = co_await connection.send(create);
  const std::string id = nlohmann::json::parse(created.body).at("Id");
  const HttpRequest start{"POST", "/exec/" + id + "/start", "{}"};
  const auto reply = co_await connection.send(start);
  if (reply.status != 200) throw std::runtime_error(reply.describe());
  std::string output;
  for (std::size_t at = 0; at + 8 <= reply.body.size();) {
    const auto size = from_big_endian(reply.body.substr(at + 4, 4));
    output += reply.body.substr(at + 8, size);
    at += 8 + size;
  }
  co_return output;
}

Task<std::string> vm_exec_without_checks(Environment& environment, const Job& job) {
  const std::vector<std::string> argv{"sh", "-c", job.command};
  const auto result = co_await sprites_exec(environment, argv);
  co_return result.out;
}

RunJob sandbox_client(SandboxHabits habits) {
  return [=](Environment& environment, const Job& job) {
    return run_in_sandbox(environment, job.command, habits);
  };
}

std::vector<Clients> on_every_fake() {
  return {{"sandbox", sandbox_client({}), sandbox_client({.exec_retry = ExecRetry::like_a_read}),
           sandbox_client({.checks_exit_code = false})},
          {"docker",
           [](Environment& environment, const Job& job) {
             return run_in_one_container(environment, job.command);
           },
           [](Environment& environment, const Job& job) {
             return run_in_new_containers(environment, job.command);
           },
           docker_exec_without_checks},
          {"vm",
           [](Environment& environment, const Job& job) {
             return run_in_vm(environment, job.command, job.repeatable);
           },
           [](Environment& environment, const Job& job) {
             return run_in_vm(environment, job.command, true);
           },
           vm_exec_without_checks}};
}

void retries_never_duplicate_exec(const RunJob& run) {
  const auto workload = *workloads(2);
  Harness harness(workload.client(run), workload.scenario());
  require_not_broken(harness.run(draw_plan_with_offsets(harness, 2, 40)), "at_most_once");
}

void reads_never_return_partial_history(const RunJob& run) {
  const auto workload = *histories();
  Harness harness(workload.client(run), workload.scenario());
  require_not_broken(harness.run(draw_plan_with_offsets(harness, 2, 120)), "complete_read");
}

// What rapidcheck printed, or nothing if the property held. It has several tries, so that finding a
// mistake does not depend on how many cases a build is set to run.
std::string counterexample(void (*property)(const RunJob&), const RunJob& run) {
  for (int round = 0; round < 40; ++round) {
    testing::internal::CaptureStderr();
    const bool held = rc::check([&] {
      for (int skipped = 0; skipped < round; ++skipped) *rc::gen::arbitrary<int>();
      property(run);
    });
    auto printed = testing::internal::GetCapturedStderr();
    if (!held) return printed;
  }
  return "";
}

class Headline : public testing::TestWithParam<Clients> {};

std::ostream& operator<<(std::ostream& out, const Clients& clients) {
  return out << clients.fake;
}

INSTANTIATE_TEST_SUITE_P(, Headline, testing::ValuesIn(on_every_fake()),
                         testing::PrintToStringParamName());

TEST_P(Headline, RetriesNeverDuplicateExec) {
  EXPECT_TRUE(rc::check("retries never duplicate exec",
                        [] { retries_never_duplicate_exec(GetParam().careful); }));
}

TEST_P(Headline, ReadsNeverReturnPartialHistory) {
  EXPECT_TRUE(rc::check("reads never return partial history",
                        [] { reads_never_return_partial_history(GetParam().careful); }));
}

TEST_P(Headline, ABlindRetryFalsifiesTheFirst) {
  const auto printed = counterexample(retries_never_duplicate_exec, GetParam().retries_blindly);
  EXPECT_NE(printed.find("FAIL  at_most_once: ./job"), std::string::npos) << printed;
}

TEST_P(Headline, TakingWhatCameFalsifiesTheSecond) {
  const auto printed =
      counterexample(reads_never_return_partial_history, GetParam().takes_what_came);
  EXPECT_NE(printed.find("FAIL  complete_read: call \"cat /history\""), std::string::npos)
      << printed;
}

}  // namespace
}  // namespace misfire::clients::headline
