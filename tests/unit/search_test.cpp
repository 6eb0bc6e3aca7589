// The search on the built-in clients.
#include <gmock/gmock.h>

#include "harness/base/time.hpp"
#include "harness/clients/asio/in_process.hpp"
#include "harness/search/waves.hpp"
#include "misfire/gtest.hpp"
#include "scenarios/clients/builtins.hpp"
#include "scenarios/runner/runner.hpp"

namespace misfire {
namespace {

using testing::HasSubstr;

std::string scenario_for(std::string_view client, const std::string& expect = "{}") {
  const bool gateway = client.starts_with("history") || client.starts_with("deploy");
  const std::string world =
      R"({"containers": [{"name": "gateway", "restarts": true, "logs": "up\n", "files":
    {"/var/log/history.jsonl": "{\"event_id\":\"e1\"}\n{\"event_id\":\"e2\"}\n{\"event_id\":\"e3\"}\n"}}]})";
  return R"({"misfire": 1, "world": )" + (gateway ? world : "{}") + R"(, "expect": )" + expect +
         "}";
}

Harness harness_for(const char* client, const std::string& expect = "{}") {
  return Harness(clients::builtin(client), scenario_for(client, expect));
}

struct Mistake {
  const char* client;
  const char* invariant;
  const char* expect = "{}";
};

TEST(Search, CatchesEveryMistakenClientAndShrinksItToOneFault) {
  for (const auto& [client, invariant, expect] : std::vector<Mistake>{
           {"sandbox/retries-exec", "at_most_once"},
           {"sandbox/never-retries-exec", "recovers", R"({"succeeds": true})"},
           {"sandbox/hammers", "polite_retry"},
           {"sandbox/no-deadline", "bounded_time"},
           {"sandbox/ignores-exit", "truthful_outcome"},
           {"container/starts-afresh", "at_most_once"},
           {"container/starts-afresh", "no_leak"},
           {"history/ignores-exit", "complete_read"},
           {"history/fixed", "complete_read"},
           {"deploy/needs-logs", "recovers", R"({"survives": [{"match": "docker logs *"}]})"}}) {
    auto harness = harness_for(client, expect);
    const auto result = harness.check();
    const auto* finding = result.find(invariant);
    ASSERT_NE(finding, nullptr) << client << '\n' << result;
    EXPECT_EQ(finding->faults.size(), 1U) << client;
    EXPECT_TRUE(breaks(harness.run(finding->faults), invariant)) << client;
  }
}

TEST(Search, TheCorrectClientsPassTheWholeOfDepthTwo) {
  for (const char* client :
       {"sandbox/careful", "container/careful", "history/careful", "deploy/fixed"}) {
    const auto result = harness_for(client).check({.depth = 2, .jobs = 2});
    EXPECT_TRUE(holds(result)) << client;
    EXPECT_GT(result.runs, 1000U) << client;
  }
}

TEST(Search, TheCorrectClientsSucceedUnderEveryPassingFault) {
  for (const char* client : {"sandbox/careful", "container/careful", "history/careful"}) {
    EXPECT_TRUE(holds(harness_for(client, R"({"succeeds": true})").check())) << client;
  }
}

TEST(Search, WithAllFaultsTheCorrectClientsHaveOnlyHiddenLosses) {
  std::size_t hidden = 0;
  for (const char* client : {"sandbox/careful", "container/careful", "history/careful"}) {
    const auto result = harness_for(client).check({.faults = {"all"}});
    for (const auto& finding : result.findings) {
      EXPECT_TRUE(finding.hidden) << client << '\n' << result;
      EXPECT_THAT(result.text, HasSubstr("The protocol hides this loss"));
      ++hidden;
    }
  }
  EXPECT_GT(hidden, 0U);
}

TEST(Search, SuccessIsNotDemandedAfterAPermanentErrorThatItAdded) {
  EXPECT_TRUE(
      holds(harness_for("history/careful", R"({"succeeds": true})").check({.faults = {"error"}})));
}

TEST(Search, OnlyTheDaemonRestartGetsPastTheMendedGateway) {
  const auto result = harness_for("history/fixed").check();
  ASSERT_FALSE(result.findings.empty()) << result;
  for (const auto& finding : result.findings)
    EXPECT_EQ(finding.faults.at(0).with, (Parameters{{"service", "docker"}})) << result;
}

TEST(Search, RandomPlansShrinkToo) {
  const auto result = harness_for("sandbox/retries-exec").check({.depth = 0, .random = 200});
  ASSERT_TRUE(breaks(result, "at_most_once"));
  EXPECT_EQ(result.find("at_most_once")->faults.size(), 1U);
}

TEST(Search, JobsDoNotChangeTheReport) {
  const auto text = [](std::size_t jobs) {
    return harness_for("container/starts-afresh").check({.random = 50, .jobs = jobs}).text;
  };
  EXPECT_EQ(text(1), text(8));
}

TEST(Search, EveryKindAndEveryRequestComesBeforeAnyGetsMore) {
  const Runner runner(parse_scenario("test", scenario_for("container/careful")),
                      in_process(clients::builtin("container/careful")));
  const auto& fault_free = runner.trials().fault_free();
  std::set<std::string> kinds;
  std::set<std::size_t> families;
  std::set<std::size_t> hit;
  std::set<std::size_t> persistently_hit;
  for (const auto& candidate :
       candidates_in(fault_free, RequestClasses(runner.trials().reference()), {}).list) {
    const bool stays = candidate.fault.times == always;
    EXPECT_NE(families.insert(candidate.family).second, stays) << candidate.fault;
    if (hit.insert(candidate.call).second) {
      EXPECT_EQ(candidate.position, hit.size() - 1) << candidate.fault;
    }
    if (kinds.insert(candidate.fault.fault).second) {
      EXPECT_LT(candidate.position, kinds.size() + fault_free.calls.size()) << candidate.fault;
    }
    if (stays && persistently_hit.insert(candidate.call).second) {
      EXPECT_LT(candidate.position, kinds.size() + 2 * fault_free.calls.size()) << candidate.fault;
    }
  }
  EXPECT_EQ(persistently_hit.size(), fault_free.calls.size());
}

TEST(Search, SkippingPlansLosesNoFinding) {
  const auto findings = [](const Outcome& outcome) {
    std::vector<std::pair<std::string, Plan>> found;
    found.reserve(outcome.findings.size());
    for (const auto& finding : outcome.findings)
      found.emplace_back(finding.violation.message, finding.faults);
    return found;
  };
  std::size_t skipped = 0;
  for (const auto& [name, about, client] : clients::builtins()) {
    const auto scenario = parse_scenario("test", scenario_for(name, R"({"succeeds": true})"));
    SearchOptions options{.depth = name == "sandbox/never-retries-exec" ? 2U : 1U, .jobs = 2};
    const auto skipping = Runner(scenario, in_process(client)).check(options);
    options.exhaustive = true;
    const auto whole = Runner(scenario, in_process(client)).check(options);
    EXPECT_EQ(findings(skipping), findings(whole)) << name;
    skipped += skipping.coverage->skipped;
    // What would have extended a skipped plan is never known, so it is not counted.
    if (options.depth > 1) continue;
    EXPECT_EQ(skipping.coverage->plans + skipping.coverage->skipped, whole.coverage->plans) << name;
  }
  EXPECT_GT(skipped, 100U);
}

TEST(Search, SkippingIsOnlyForAFaultThatWouldGiveTheSameTrace) {
  const auto events = [](const Ledger& ledger) {
    std::string text;
    for (const auto& event : timeline(ledger))
      text += event.actor == "FAULT" ? "\n" : format_seconds(event.stamp.at) + event.text + '\n';
    return text;
  };
  std::size_t compared = 0;
  for (const auto& [name, about, client] : clients::builtins()) {
    const Runner runner(parse_scenario("test", scenario_for(name)), in_process(client));
    for (auto& candidate : candidates_in(runner.trials().fault_free(),
                                         RequestClasses(runner.trials().reference()), {.all = true})
                               .list) {
      auto& fault = candidate.fault;
      if (std::exchange(fault.times, 1) != always) continue;
      const auto once = runner.trials().run({fault}).ledger;
      if (outlasted_last_fault(once)) continue;
      fault.times = always;
      EXPECT_EQ(events(runner.trials().run({fault}).ledger), events(once)) << name << fault;
      ++compared;
    }
  }
  EXPECT_GT(compared, 50U);
}

TEST(Search, ARefusalIsAimedAtTheConnectionThatCarriesTheRequest) {
  const auto result = harness_for("container/careful", R"({"violates": ["no_leak"]})")
                          .run({{.on = "docker.create", .fault = "lose_reply"},
                                {.on = "docker.start", .fault = "refuse"}});
  EXPECT_THAT(result.text, testing::ContainsRegex(
                               "create with 409\n[^\n]*refuse on docker.start #1\n[^\n]*refused"));
}

TEST(Search, AFaultThatNeverFiresProvesNothing) {
  auto harness = harness_for("sandbox/careful");
  const auto result = harness.run({{.on = "sandbox.exec", .fault = "lose_reply", .nth = 2}});
  EXPECT_EQ(result.verdict, Verdict::inconclusive);
  EXPECT_THAT(result.text, HasSubstr("never fired"));
  EXPECT_EQ(harness.check({.faults = {"end_early"}, .jobs = 1}).verdict, Verdict::pass);
  EXPECT_EQ(harness.check({.depth = 0}).verdict, Verdict::inconclusive);
}

TEST(Search, AMisspeltPlanIsAnErrorWithTheNearestName) {
  auto harness = harness_for("sandbox/careful");
  EXPECT_THAT(
      [&] { harness.run({{.on = "sandbox.exec", .fault = "lost_reply"}}); },
      testing::ThrowsMessage<std::invalid_argument>(HasSubstr("did you mean \"lose_reply\"")));
  EXPECT_THROW(harness.run({{.on = "sandbox.exec", .fault = "refuse", .with = {{"for", "3s"}}}}),
               std::invalid_argument);
}

}  // namespace
}  // namespace misfire
