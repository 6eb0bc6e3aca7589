#include "cli/test_results.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/report/json.hpp"
#include "harness/report/terminal.hpp"

namespace misfire {
namespace {

using suite::SuiteResult;
using suite::TestResult;

// A test that another stands for is only as sure as that one's search.
void add_doubts_of_others(const TestResult& test, const SuiteResult& suite, Outcome& own) {
  bool is_complete = !own.coverage || own.coverage->complete;
  for (const auto index : test.covered_by) {
    const auto& other = suite.tests[index];
    if (&other == &test) continue;
    is_complete = is_complete && (!other.outcome.coverage || other.outcome.coverage->complete);
    for (const auto& [code, text] : other.outcome.inconclusive_reasons) {
      own.inconclusive_reasons.insert(
          {code, fmt::format("{}, which stands for it: {}", printable(other.state.name), text)});
    }
  }
  using enum TestState::Kind;
  const auto kind = test.state.kind;
  if (kind != searched && kind != shared && kind != searchable) return;
  for (const auto& reason : suite.whole.inconclusive_reasons) {
    if (reason.code == "nothing_tried" || reason.code == "interrupted" ||
        (reason.code == "low_coverage" && !is_complete))
      own.inconclusive_reasons.insert(reason);
  }
  if (kind == searchable && own.inconclusive_reasons.empty() && !own.coverage)
    own.inconclusive_reasons.insert({"nothing_tried", "no fault was tried"});
}

// A cause is told in full only by the test that showed it.
std::string findings_of(const std::string& name, const Outcome& whole, bool known, bool verbose) {
  const Secrets secrets(whole.secrets);
  const auto reaches = [hidden = secrets.hide(name)](const Finding* finding) {
    return finding->tests.contains(hidden);
  };
  std::string text;
  for (const auto& cause : causes_of(whole.findings)) {
    const auto& worst = cause.worst();
    if (worst.known != known || (!known && !counts_against(whole, worst)) ||
        std::ranges::none_of(cause.findings, reaches))
      continue;
    if (known) {
      text += fmt::format("KNOWN  {}\n", headline(cause));
    } else if (worst.test == name) {
      text += render(cause, verbose);
    } else {
      text += fmt::format("FAIL  {}\n  This test reaches the finding that {} shows.\n",
                          headline(cause), printable(secrets.hide(worst.test)));
      if (!worst.replay.empty()) text += fmt::format("  Replay: {}\n", replay_command(worst));
    }
  }
  return text;
}

Tree result_of(const TestResult& test, const SuiteResult& suite, bool verbose) {
  auto own = test.outcome;
  own.findings.clear();
  add_doubts_of_others(test, suite, own);
  const auto found = findings_of(test.state.name, suite.whole, /*known=*/false, verbose);
  const auto known = findings_of(test.state.name, suite.whole, /*known=*/true, verbose);
  const auto* verdict = !found.empty() || !own.unmet.empty() ? "fail"
                        : !own.inconclusive_reasons.empty()  ? "inconclusive"
                        : !known.empty()                     ? "known"
                                                             : "pass";
  auto text = found + known;
  for (const auto& [code, section] : sections_of(own)) {
    // Beside a finding, the honest errors are only in the way.
    if (code != "verdict" && code != "expect_failure" && (code != "loud_failures" || found.empty()))
      text += section;
  }
  if (test.state.kind == TestState::Kind::shared && text.empty())
    text = "Its requests got their faults in other tests.\n";
  Tree result{{"state", test.state.kind_name()}, {"verdict", verdict}, {"text", text}};
  if (!test.report.empty()) result["report"] = Tree::parse(test.report, nullptr, false);
  return result;
}

}  // namespace

std::string test_results(const SuiteResult& result, bool verbose) {
  // Not ordered, which would make this quadratic.
  auto all = nlohmann::json::object();
  for (const auto& test : result.tests) all[test.state.name] = result_of(test, result, verbose);
  return all.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace misfire
