// Properties of the judge itself.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "harness/base/strings.hpp"
#include "misfire/rapidcheck.hpp"
#include "scenarios/clients/gateway_history.hpp"
#include "scenarios/clients/retried_exec.hpp"

namespace misfire::clients::judging {
namespace {

// In the shapes that ids, names, times and plain words come in.
std::vector<std::string> distinct_words(std::size_t count) {
  const auto shape = rc::gen::element<std::string>("{0:08x}-1111-4222-8333-{0:012x}", "{0:016x}",
                                                   "{0}", "flyway{0:X}Info", "attempt-{0}",
                                                   "2026-01-01T00:00:00.{0}Z", "w{0:o}rd");
  std::vector<std::string> words;
  words.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto number =
        *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(1, 99'999'999));
    words.push_back(fmt::format(fmt::runtime(*shape), number * 100 + i));
  }
  return words;
}

std::set<std::string> broken_in(const Result& result) {
  std::set<std::string> broken;
  for (const auto& finding : result.findings) broken.insert(finding.invariant);
  return broken;
}

Workload named_by(const std::vector<std::string>& words) {
  Workload workload{{}, {words[0], words[1], words[2]}};
  for (const auto& word : {words[3], words[4]}) {
    const Duration starts = std::chrono::minutes(workload.jobs.size() + 1);
    workload.jobs.push_back(
        {"./job " + word, {words[5] + '\n', words[6] + '\n'}, std::chrono::seconds(1), starts});
  }
  return workload;
}

RC_GTEST_PROP(Judge, RenamingCommandsOrDataNeverChangesAVerdict, ()) {
  const auto habits =
      *rc::gen::element<SandboxHabits>({}, SandboxHabits{.exec_retry = ExecRetry::like_a_read},
                                       SandboxHabits{.checks_exit_code = false});
  const auto kind = *rc::gen::element<std::string>("lose_reply", "drop_request", "exit_minus_one",
                                                   "cut", "overrun", "restart");
  const Plan plan{{.on = "sandbox.exec", .fault = kind, .nth = *rc::gen::element(1, 2, 3)}};
  const auto judged = [&](const Workload& workload) {
    const auto run = [=](Environment& environment, const Job& job) {
      return run_in_sandbox(environment, job.command, habits);
    };
    return Harness(workload.client(run), workload.scenario()).run(plan);
  };
  const auto plain = judged(named_by({"ant", "bee", "cow", "dog", "eel", "fox", "gnu"}));
  const auto renamed = judged(named_by(distinct_words(7)));
  RC_LOG() << plain << renamed;
  RC_ASSERT(plain.verdict == renamed.verdict);
  RC_ASSERT(broken_in(plain) == broken_in(renamed));
}

// After a retry the client leaves one record out, however it shows them.
RC_GTEST_PROP(Judge, ADroppedRecordNeverPasses, ()) {
  const Workload workload{{}, distinct_words(*rc::gen::element<std::size_t>(1, 2, 5, 9))};
  const auto dropped =
      *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<long>(0, std::ssize(workload.history)));
  const auto style = *rc::gen::element(0, 1, 2, 3);
  const auto run = [=](Environment& environment, const Job& job) -> Task<std::string> {
    const auto began = environment.now();
    const auto text = co_await run_in_vm(environment, job.command, true);
    auto records = split(text, '\n');
    if (environment.now() - began > std::chrono::seconds(4) && dropped < std::ssize(records))
      records.erase(records.begin() + dropped);
    if (style == 0) co_return fmt::format("{}", fmt::join(records, "\n"));
    if (style == 1) co_return fmt::format("[{}]", fmt::join(records, ","));
    if (style == 2) co_return counted(records.size(), "record");
    std::string log;
    for (const auto record : records)
      log += fmt::format("{:x} got {}\n", environment.random(), record);
    co_return log;
  };
  const auto result = Harness(workload.client(run), workload.scenario())
                          .run({{.on = "vm.exec", .fault = "lose_reply", .times = 3}});
  RC_LOG() << result;
  RC_ASSERT(broken_in(result).contains("complete_read"));
}

}  // namespace
}  // namespace misfire::clients::judging
