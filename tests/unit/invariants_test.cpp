// Each invariant against a client that breaks it, and against the known sources of false alarms.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "harness/base/strings.hpp"
#include "misfire/gtest.hpp"
#include "scenarios/clients/transport.hpp"

namespace misfire::clients {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

// Status 0 if the connection failed.
Task<HttpReply> ask(Environment& environment, std::string method, std::string target,
                    std::string body = "", const char* provider = "sandbox") {
  HttpConnection connection(environment, provider);
  const HttpRequest request{std::move(method), std::move(target), std::move(body)};
  try {
    co_return co_await connection.send(request);
  } catch (const TransportError&) {
    co_return HttpReply{};
  }
}

Task<HttpReply> post_job(Environment& environment, const std::string& command,
                         const std::string& name = "", bool wait = true) {
  return ask(environment, "POST", "/process",
             fmt::format(R"({{"command": "{}", "name": "{}", "waitForCompletion": {}}})", command,
                         name, wait));
}

std::string stdout_of(const HttpReply& reply) {
  return nlohmann::json::parse(reply.body).at("stdout");
}

Fault fault(const char* on, const char* kind, Parameters with = {}) {
  return {.on = on, .fault = kind, .with = std::move(with)};
}

constexpr const char* download = "/filesystem//log?download=true";
constexpr const char* with_log =
    R"({"misfire": 1, "world": {"files": {"/log": "first line\nsecond line\n"}}})";
constexpr const char* growing_log =
    R"({"misfire": 1, "world": {"files": {"/log": {"content": ["a1\n", "b2\n", "c3\n", "d4\n"], "takes": "4s"}}}})";

// Reads the log at 1 s, and once more 2 s after a failure. `tell` makes the answer.
Client log_reader(std::string (*tell)(const std::string& log, bool retried)) {
  return [tell](Environment& environment) -> Task<std::string> {
    co_await pause(environment, 1s);
    auto reply = co_await ask(environment, "GET", download);
    const bool retried = reply.status != 200;
    if (retried) {
      co_await pause(environment, 2s);
      reply = co_await ask(environment, "GET", download);
    }
    co_return tell(reply.body, retried);
  };
}

const Plan lost_read{fault("sandbox.read_file", "lose_reply")};
const Plan lost_exec{fault("sandbox.exec", "lose_reply")};

TEST(AtMostOnce, AFreshTokenDoesNotMakeItAnotherCommand) {
  for (const char* form :
       {"./job --id {:016x}", "./job /tmp/run.{:d}", "./job 0badcafe-dead-beef-face-{:012x}"}) {
    Harness harness([form](Environment& environment) -> Task<std::string> {
      for (int status = 0; status != 200;) {
        const auto command =
            fmt::format(fmt::runtime(form), (environment.random() >> 16) | 1ULL << 47);
        status = (co_await post_job(environment, command)).status;
      }
      co_return "";
    });
    EXPECT_TRUE(breaks(harness.run(lost_exec), "at_most_once")) << form;
  }
}

// Sends `again` if `first` fails.
Client retrying_as(const char* first, const char* again) {
  return [=](Environment& environment) -> Task<std::string> {
    const auto reply = co_await post_job(environment, first);
    if (reply.status != 200) co_await post_job(environment, again);
    co_return "";
  };
}

const Plan dropped_exec{fault("sandbox.exec", "drop_request")};

TEST(AtMostOnce, NorDoesTheTime) {
  for (const char* command :
       {"./charge --at $(date +%T)", "./charge $(date +%s) $$", "./charge $(date)"}) {
    Harness harness([=](Environment& environment) -> Task<std::string> {
      for (int status = 0; status != 200;) {
        const auto reply = co_await post_job(environment, command);
        status = reply.status;
        co_await pause(environment, 3s);
      }
      co_return "";
    });
    EXPECT_TRUE(breaks(harness.run(lost_exec), "at_most_once")) << command;
    EXPECT_TRUE(holds(harness.run(dropped_exec))) << command;
  }
}

TEST(AtMostOnce, NorDoesWhatTheShellTakesOff) {
  for (const char* again : {"timeout 60 ./job", "cd /app && ./job", "DEBUG=1 ./job",
                            "echo ./job > /tmp/s; sh /tmp/s", "nohup ./job > /tmp/log"}) {
    Harness harness(retrying_as("./job", again));
    EXPECT_TRUE(breaks(harness.run(lost_exec), "at_most_once")) << again;
    EXPECT_TRUE(holds(harness.run(dropped_exec))) << again;
  }
}

TEST(AtMostOnce, AFileStandsForItsContent) {
  const auto* first = "echo pay > /tmp/a; python3 /tmp/a";
  EXPECT_TRUE(
      breaks(Harness(retrying_as(first, "echo pay > /tmp/b; python3 /tmp/b")).run(lost_exec),
             "at_most_once"));
  EXPECT_FALSE(
      breaks(Harness(retrying_as(first, "echo look > /tmp/b; python3 /tmp/b")).run(lost_exec),
             "at_most_once"));
}

TEST(AtMostOnce, UtilitiesAreJudgedByTheFilesThatTheyLeave) {
  for (const char* harmless :
       {"mkdir -p /work", "echo x > /f", "rm -f /f", "echo a > /f; echo b >> /f"}) {
    EXPECT_TRUE(holds(Harness(retrying_as(harmless, harmless)).run(lost_exec))) << harmless;
  }
  EXPECT_THAT(Harness(retrying_as("echo x >> /f", "echo x >> /f")).run(lost_exec).text,
              HasSubstr("at_most_once: echo x >> /f started 2 times"));
}

TEST(AtMostOnce, WhereItCannotTellARetryFromAnotherStepTheScenarioSays) {
  const auto with_rule = [](const char* rule) {
    return fmt::format(R"({{"misfire": 1, "world": {{"commands": [{}]}}}})", rule);
  };
  const auto one = with_rule(R"({"match": "./roll *", "one_command": true})");
  for (const char* again : {"./roll 1.2.2", "./roll 1.2.3 --force -v", "./roll back"}) {
    const auto client = retrying_as("./roll 1.2.3", again);
    for (const auto& plan : {lost_exec, dropped_exec}) {
      const auto result = Harness(client).run(plan);
      EXPECT_EQ(result.verdict, Verdict::inconclusive) << result;
      EXPECT_THAT(result.text, HasSubstr(R"("one_command": true)"));
    }
    EXPECT_TRUE(breaks(Harness(client, one).run(lost_exec), "at_most_once")) << again;
    EXPECT_TRUE(holds(Harness(client, one).run(dropped_exec))) << again;
    const auto apart = with_rule(fmt::format(R"({{"match": "{}"}})", again).c_str());
    EXPECT_TRUE(holds(Harness(client, apart).run(lost_exec))) << again;
  }
}

TEST(AtMostOnce, ACommandMayRunAsOftenAsWithoutFaults) {
  Harness harness([](Environment& environment) -> Task<std::string> {
    co_await post_job(environment, "./job");
    co_await post_job(environment, "./job");
    co_return "";
  });
  EXPECT_TRUE(holds(harness.run(lost_exec)));
}

TEST(AtMostOnce, ADuplicateIsNotHiddenByTheRightTotal) {
  Harness harness([](Environment& environment) -> Task<std::string> {
    const auto reply = co_await post_job(environment, "./job 1001");
    const std::string next = reply.status == 200 ? "./job 1002" : "./job 1001";
    co_await post_job(environment, next);
    co_return "";
  });
  EXPECT_THAT(harness.run(lost_exec).text, HasSubstr("./job 1001 started 2 times"));
}

TEST(FalseAlarms, ALookupThatTheFaultFreeRunNeverNeeded) {
  Harness harness([](Environment& environment) -> Task<std::string> {
    const auto reply = co_await post_job(environment, "./job");
    if (reply.status != 200) co_await post_job(environment, "test -f /done");
    co_return "";
  });
  EXPECT_TRUE(holds(harness.run(lost_exec)));
}

TEST(FalseAlarms, AFreshNameOnEachAttempt) {
  Harness harness([](Environment& environment) -> Task<std::string> {
    for (int attempt = 1;; ++attempt) {
      co_await pause(environment, 3s);
      const auto name = fmt::format("try-{}", attempt);
      const auto reply = co_await post_job(environment, "./job", name);
      if (reply.status == 200) co_return reply.body;
    }
  });
  EXPECT_TRUE(holds(harness.run({fault("sandbox.exec", "drop_request")})));
}

TEST(FalseAlarms, ALogThatGrowsDuringTheBackOff) {
  Harness quoting(log_reader([](const std::string& log, bool) { return log; }), growing_log);
  EXPECT_TRUE(holds(quoting.run(lost_read)));

  Harness counting(
      log_reader([](const std::string& log, bool) { return fmt::format("{} bytes", log.size()); }),
      growing_log);
  const auto result = counting.run(lost_read);
  EXPECT_TRUE(holds(result));
  EXPECT_THAT(result.text, HasSubstr("an answer was not compared"));
}

TEST(CompleteRead, AGrowingLogExcusesNeitherALossNorARepeat) {
  Harness losing(log_reader([](const std::string& log, bool retried) {
                   return log.substr(0, retried ? 6 : 3);
                 }),
                 growing_log);
  EXPECT_TRUE(breaks(losing.run(lost_read), "complete_read"));
  Harness repeating(log_reader([](const std::string& log, bool retried) {
                      return (retried ? "a1\n" : "") + log;
                    }),
                    growing_log);
  EXPECT_TRUE(breaks(repeating.run(lost_read), "complete_read"));
  Harness swallowing(log_reader([](const std::string& log, bool) { return log; }), growing_log);
  EXPECT_TRUE(
      breaks(swallowing.run({{.on = "sandbox.read_file", .fault = "lose_reply", .times = 2}}),
             "complete_read"));
}

TEST(FalseAlarms, ProgressLines) {
  Harness harness(log_reader([](const std::string& log, bool retried) {
                    return (retried ? "retrying in 2 s\n" : "") + log;
                  }),
                  with_log);
  const auto result = harness.run(lost_read);
  EXPECT_TRUE(holds(result));
  EXPECT_THAT(result.text, testing::Not(HasSubstr("Warning")));
}

TEST(FalseAlarms, AProgressLineForEachPoll) {
  const auto poller = [](int timeout) {
    return Harness([timeout](Environment& environment) -> Task<std::string> {
      co_await post_job(environment, "./job", "p", false);
      for (std::string printed;; printed += "waiting\n") {
        const auto reply = co_await ask(environment, "GET", "/process/p");
        if (reply.body.find(R"("completed")") != std::string::npos ||
            environment.now() > timeout * 1s) {
          co_return printed + (environment.now() > timeout * 1s ? "" : stdout_of(reply));
        }
        co_await pause(environment, 300ms);
      }
    });
  };
  const Plan late{fault("sandbox.get", "delay_reply")};
  EXPECT_TRUE(holds(poller(60).run(late)));
  EXPECT_TRUE(breaks(poller(2).run(late), "complete_read"));
}

TEST(FalseAlarms, WordsThatDoNotDependOnTheData) {
  using Tell = std::string (*)(const std::string&, bool);
  const Tell beside = [](const std::string& log, bool retried) {
    return log + (retried ? "took 2 tries\n" : "took 1 try\n");
  };
  const Tell within = [](const std::string& log, bool retried) {
    return fmt::format("{} bytes{}", log.size(), retried ? " at last" : "");
  };
  for (const auto tell : {beside, within})
    EXPECT_TRUE(holds(Harness(log_reader(tell), with_log).run(lost_read)));
}

TEST(CompleteRead, WhereNoControlRunCanTellAnotherRunDoes) {
  // It refuses an empty log, so no control run shows which of its lines depend on the log.
  const auto client = log_reader([](const std::string& log, bool retried) {
    if (log.empty()) throw std::runtime_error("no log");
    return log + (retried ? "took 3 s\n" : "took 1 s\n");
  });
  // It says the same when no part of the log came twice, so that line is its own.
  EXPECT_TRUE(holds(Harness(client, with_log).run(lost_read)));
}

TEST(CompleteRead, ALossThatOnlyAddsLinesIsNoPass) {
  Harness harness(
      log_reader([](const std::string& log, bool) {
        return std::string(contains(log, "second") ? "plan:\n" : "plan:\napply second\n");
      }),
      with_log);
  EXPECT_TRUE(breaks(harness.run({{.on = "sandbox.read_file", .fault = "lose_reply", .times = 2}}),
                     "complete_read"));
}

TEST(CompleteRead, DataIsNeverTakenForAProgressLine) {
  using Tell = std::string (*)(const std::string&, bool);
  for (const Tell tell : std::initializer_list<Tell>{
           [](const std::string&log, bool retried) {
             return (retried ? "first line\n" : "") + log;
           },
           [](const std::string&log, bool retried) { return (retried ? "fir\n" : "") + log; },
           [](const std::string&log, bool retried) {
             return retried ? "second line\nfirst line\n" : log;
           },
           [](const std::string&log, bool retried) { return retried ? "" : log; }}) {
    EXPECT_TRUE(breaks(Harness(log_reader(tell), with_log).run(lost_read), "complete_read"));
  }
}

TEST(TruthfulOutcome, CommandsMustHaveRunAndWritesLanded) {
  Harness harness([](Environment& environment) -> Task<std::string> {
    co_await ask(environment, "PUT", "/filesystem//f", R"({"content": "x"})");
    co_await post_job(environment, "./job");
    co_return "done";
  });
  EXPECT_THAT(harness.run({fault("sandbox.write_file", "error")}).text,
              HasSubstr("/f was never written"));
  EXPECT_THAT(harness.run({fault("sandbox.exec", "error")}).text, HasSubstr("./job never started"));
  EXPECT_THAT(harness.run({fault("sandbox.exec", "exit_minus_one")}).text,
              HasSubstr("./job was killed"));
  EXPECT_THAT(harness.run({fault("sandbox.exec", "lose_reply", {{"after", 0s}})}).text,
              HasSubstr("./job was still running"));
  EXPECT_TRUE(holds(harness.run(lost_exec)));
}

TEST(TruthfulOutcome, PartOfTheWorkIsNotEnough) {
  Harness harness([](Environment& environment) -> Task<std::string> {
    co_await ask(environment, "PUT", "/filesystem//f", R"({"content": "abcd"})");
    co_await post_job(environment, "./job", "", false);
    co_await post_job(environment, "./job", "", false);
    co_await ask(environment, "POST", "/containers/create", R"({"Image": "app"})", "docker");
    co_return "";
  });
  EXPECT_THAT(harness.run({fault("sandbox.write_file", "short_write")}).text,
              HasSubstr("/f got 2 of its 4 bytes"));
  EXPECT_THAT(harness.run({fault("sandbox.exec", "error")}).text,
              HasSubstr("./job started 1 time, not 2"));
  EXPECT_THAT(harness.run({fault("docker.create", "error")}).text,
              HasSubstr("a container was never created"));
}

TEST(TruthfulOutcome, ACommandThatFailsMustBeNoticed) {
  const auto client = [](bool tells) {
    return Harness([tells](Environment& environment) -> Task<std::string> {
      const auto reply = co_await post_job(environment, "./job");
      const int code = nlohmann::json::parse(reply.body).at("exitCode");
      co_return tells ? fmt::format("exit {}", code) : "done";
    });
  };
  const Plan fails{fault("sandbox.exec", "fail_command")};
  EXPECT_THAT(client(false).run(fails).text, HasSubstr("claimed success, but ./job exited 1"));
  EXPECT_TRUE(holds(client(true).run(fails)));
}

TEST(FalseAlarms, ACommandThatIsOnlyStarted) {
  Harness harness([](Environment& environment) -> Task<std::string> {
    const auto reply = co_await post_job(environment, "./job", "", false);
    if (reply.status != 200) throw std::runtime_error("not started");
    co_return "";
  });
  EXPECT_TRUE(holds(harness.check({.faults = {"exit_minus_one", "overrun"}})));
}

TEST(TruthfulOutcome, TheDefaultSearchOutlastsAPollThatGivesUp) {
  Harness harness([](Environment& environment) -> Task<std::string> {
    const auto started = co_await post_job(environment, "./job", "p", false);
    if (started.status != 200) throw std::runtime_error("not started");
    for (int poll = 0; poll < 10; ++poll) {
      co_await pause(environment, 2s);
      const auto reply = co_await ask(environment, "GET", "/process/p");
      const std::string status = nlohmann::json::parse(reply.body).at("status");
      if (status == "completed") break;
      if (status != "running") throw std::runtime_error(status);
    }
    co_return "";
  });
  EXPECT_THAT(harness.check().text, HasSubstr("./job was still running"));
}

TEST(TruthfulOutcome, AFailureMustNotTurnIntoASuccess) {
  const Client client = [](Environment& environment) -> Task<std::string> {
    const auto reply = co_await post_job(environment, "exit 3");
    if (reply.status == 200) throw std::runtime_error("exit 3");
    co_return "";
  };
  EXPECT_EQ(Harness(client).run(lost_exec).verdict, Verdict::inconclusive);
  EXPECT_TRUE(
      breaks(Harness(client, R"({"misfire": 1, "expect": {"succeeds": false}})").run(lost_exec),
             "truthful_outcome"));
}

TEST(NoLeak, AProcessThatShouldHaveBeenKilledIsALeakUnlessTheClientFails) {
  const auto run = [](bool loud) {
    return Harness([loud](Environment& environment) -> Task<std::string> {
             co_await post_job(environment, "sleep 99", "server", false);
             const auto reply = co_await ask(environment, "DELETE", "/process/server/kill");
             if (loud && reply.status != 200) throw std::runtime_error("not killed");
             co_return "";
           })
        .run({fault("sandbox.kill", "drop_request")});
  };
  EXPECT_TRUE(breaks(run(false), "no_leak"));
  EXPECT_TRUE(holds(run(true)));
}

TEST(NoLeak, AContainerThatWasThereBeforeAndShouldHaveGone) {
  Harness harness([](Environment& environment) -> Task<std::string> {
    co_await ask(environment, "DELETE", "/containers/box?force=1", "", "docker");
    co_return "";
  });
  EXPECT_TRUE(breaks(harness.run({fault("docker.remove", "drop_request")}), "no_leak"));
  EXPECT_TRUE(holds(harness.run({fault("docker.remove", "lose_reply")})));
}

TEST(NoLeak, ACommandThatOutlastsItsTimeoutIsAnOrphan) {
  Harness harness([](Environment& environment) -> Task<std::string> {
    co_await post_job(environment, "sleep 1");
    co_return "";
  });
  EXPECT_TRUE(breaks(harness.run({fault("sandbox.exec", "overrun")}), "no_leak"));
  EXPECT_TRUE(holds(harness.run({fault("sandbox.exec", "lose_reply", {{"after", 0s}})})));
}

TEST(FalseAlarms, AHarmlessProcessThatTheFaultFreeRunNeverNeeded) {
  Harness harness([](Environment& environment) -> Task<std::string> {
    const auto reply = co_await post_job(environment, "./job");
    if (reply.status != 200) co_await post_job(environment, "sleep infinity", "", false);
    co_return "";
  });
  EXPECT_TRUE(holds(harness.run(lost_exec)));
}

Client retrying_every(Duration gap, int attempts) {
  return [=](Environment& environment) -> Task<std::string> {
    for (int attempt = 0; attempt < attempts; ++attempt) {
      const auto reply = co_await ask(environment, "GET", "/process");
      if (reply.status == 200) co_return "";
      co_await pause(environment, gap);
    }
    throw std::runtime_error("gave up");
  };
}

TEST(PoliteRetry, RetriesAreSpacedOrFew) {
  for (const char* kind : {"error", "refuse"}) {
    const Plan plan{{.on = "sandbox.list", .fault = kind, .times = always}};
    EXPECT_TRUE(holds(Harness(retrying_every(0s, 5)).run(plan)));
    EXPECT_TRUE(holds(Harness(retrying_every(100ms, 50)).run(plan)));
    EXPECT_TRUE(breaks(Harness(retrying_every(10ms, 50)).run(plan), "polite_retry"));
  }
}

TEST(PoliteRetry, RetryAfterAndPermanentErrorsAreObeyed) {
  Harness harness(retrying_every(2s, 5));
  EXPECT_TRUE(holds(harness.run({fault("sandbox.list", "throttle", {{"for", 2s}})})));
  EXPECT_TRUE(
      breaks(harness.run({fault("sandbox.list", "throttle", {{"for", 3s}})}), "polite_retry"));
  EXPECT_TRUE(
      breaks(harness.run({fault("sandbox.list", "error", {{"status", 401}})}), "polite_retry"));
  EXPECT_TRUE(holds(harness.run({fault("sandbox.list", "error", {{"status", 404}})})));
}

TEST(PoliteRetry, PollingIsNotRetrying) {
  Harness harness([](Environment& environment) -> Task<std::string> {
    co_await post_job(environment, "./job", "p", false);
    for (int poll = 0; poll < 200; ++poll) {
      co_await ask(environment, "GET", "/process/p");
      co_await pause(environment, 10ms);
    }
    co_return stdout_of(co_await ask(environment, "GET", "/process/p"));
  });
  EXPECT_TRUE(holds(harness.run({{.on = "sandbox.get", .fault = "error", .times = 20}})));
}

TEST(BoundedTime, EndlessRetryingEndsByBudget) {
  const auto result = Harness(retrying_every(1s, INT32_MAX))
                          .run({{.on = "sandbox.list", .fault = "error", .times = always}});
  EXPECT_TRUE(breaks(result, "bounded_time"));
  EXPECT_THAT(result.text, HasSubstr("was still trying after"));
}

TEST(BoundedTime, QuickPollingTowardsADeadlineIsNotEndless) {
  EXPECT_TRUE(holds(Harness(retrying_every(100ms, 3000))
                        .run({{.on = "sandbox.list", .fault = "error", .times = always}})));
}

}  // namespace
}  // namespace misfire::clients
