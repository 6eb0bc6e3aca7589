// The correct clients under generated workloads and fault plans, on all three fakes.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "misfire/rapidcheck.hpp"
#include "scenarios/clients/container_retry.hpp"
#include "scenarios/clients/gateway_history.hpp"
#include "scenarios/clients/retried_exec.hpp"

namespace misfire::clients {
namespace {

Task<std::string> in_sandbox(Environment& environment, const Job& job) {
  return run_in_sandbox(environment, job.command);
}
Task<std::string> in_container(Environment& environment, const Job& job) {
  return run_in_one_container(environment, job.command);
}
Task<std::string> in_vm(Environment& environment, const Job& job) {
  return run_in_vm(environment, job.command, job.repeatable);
}

void holds_every_invariant(const Workload::RunJob& run) {
  const auto workload = *workloads();
  Harness harness(workload.client(run), workload.scenario());
  require(harness.run(draw_plan(harness, 4)));
}

void succeeds_once_the_fault_clears(const Workload& workload, const Workload::RunJob& run) {
  Harness harness(workload.client(run), workload.scenario(R"({"succeeds": true})"));
  const auto plan = draw_plan(harness, 1);
  RC_PRE(plan.at(0).times == 1);
  require(harness.run(plan));
}

RC_GTEST_PROP(CorrectClients, SandboxHoldsEveryInvariant, ()) {
  holds_every_invariant(in_sandbox);
}
RC_GTEST_PROP(CorrectClients, DockerHoldsEveryInvariant, ()) {
  holds_every_invariant(in_container);
}
RC_GTEST_PROP(CorrectClients, VmHoldsEveryInvariant, ()) {
  holds_every_invariant(in_vm);
}

RC_GTEST_PROP(CorrectClients, SandboxRecovers, ()) {
  succeeds_once_the_fault_clears(*workloads(), in_sandbox);
}
RC_GTEST_PROP(CorrectClients, DockerRecovers, ()) {
  succeeds_once_the_fault_clears(*workloads(), in_container);
}

// Sprites cannot say whether a lost command ran, so only a repeatable one has a safe way through.
RC_GTEST_PROP(CorrectClients, VmRecoversWhatIsRepeatable, ()) {
  auto workload = *workloads();
  for (auto& job : workload.jobs) job.repeatable = true;
  succeeds_once_the_fault_clears(workload, in_vm);
}

RC_GTEST_PROP(Generators, KeepToTheirBounds, ()) {
  const auto workload = *workloads(1);
  RC_ASSERT(workload.jobs.size() == 1U);
  RC_ASSERT(draw_plan(Harness(workload.client(in_sandbox), workload.scenario()), 1).size() == 1U);
}

TEST(FalseAlarms, TwoCallersAreThrottledOnALookupThatTheFaultFreeRunNeverNeeded) {
  const Workload workload{{{.command = "./one"}, {.command = "./two"}}};
  const auto result = Harness(workload.client(in_sandbox), workload.scenario())
                          .run({{.on = "sandbox.exec", .fault = "drop_request", .times = 2},
                                {.on = "sandbox.get", .fault = "throttle"}});
  EXPECT_TRUE(result.passed()) << result;
}

}  // namespace
}  // namespace misfire::clients
