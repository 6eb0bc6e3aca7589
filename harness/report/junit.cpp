#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/base/strings.hpp"
#include "harness/report/markup.hpp"
#include "harness/report/terminal.hpp"

namespace misfire {
namespace {

struct Case {
  std::string suite;
  std::string name;
  std::string_view problem;  // The element that says so. Empty for a pass.
  std::string message;
  std::string text;
};

// CI follows a case from run to run by its name, so that has no line number.
std::string case_name(const Finding& finding) {
  const auto& invariant = finding.violation.invariant;
  if (const auto& site = finding.site)
    return fmt::format("{} in {} ({}): {}", invariant, site->function, site->file, finding.mistake);
  return invariant + (finding.cause.empty() ? "" : " on " + finding.cause) +
         (finding.subject.empty() ? "" : " for " + finding.subject) +
         (finding.classes.empty() ? "" : " under " + *finding.classes.begin() + " faults");
}

void add_cases(const Outcome& outcome, const std::string& suite, std::vector<Case>& cases) {
  const auto before = cases.size();
  for (const auto& cause : causes_of(outcome.findings)) {
    const auto& finding = cause.worst();
    if (!finding.known && !counts_against(outcome, finding)) continue;
    cases.push_back({suite, case_name(finding), finding.known ? "skipped" : "failure",
                     finding.violation.message, render(cause)});
  }
  if (!outcome.unmet.empty()) {
    cases.push_back({suite, suite, "failure", outcome.unmet.front(), render(outcome)});
  } else if (!outcome.inconclusive_reasons.empty()) {
    cases.push_back({suite, suite, "error",
                     "inconclusive: " + outcome.inconclusive_reasons.begin()->text,
                     render(outcome)});
  } else if (cases.size() == before) {
    cases.push_back({suite, suite, "", "", render(outcome)});
  }
}

// GitLab shows only one of the cases that share a class and a name.
std::vector<Case> distinct_cases(const std::vector<Outcome>& outcomes) {
  std::map<std::string_view, int> scenarios;
  for (const auto& outcome : outcomes) ++scenarios[outcome.name];
  std::vector<Case> cases;
  for (const auto& outcome : outcomes) {
    auto suite = outcome.name.empty() ? "check" : outcome.name;
    if (scenarios[outcome.name] > 1) suite += fmt::format(" ({})", outcome.file);
    add_cases(outcome, suite, cases);
  }
  std::map<std::pair<std::string, std::string>, int> uses;
  for (auto& one : cases) {
    if (const int use = ++uses[{one.suite, one.name}]; use > 1)
      one.name += fmt::format(" #{}", use);
  }
  return cases;
}

}  // namespace

std::string junit_report(const std::vector<Outcome>& outcomes) {
  const auto cases = distinct_cases(outcomes);
  const auto count = [&](std::string_view problem) {
    return std::ranges::count(cases, problem, &Case::problem);
  };
  const auto totals = fmt::format(R"(name="misfire" tests="{}" failures="{}" errors="{}")",
                                  cases.size(), count("failure"), count("error"));
  auto xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n<testsuite {0} "
      "skipped=\"{1}\">\n",
      totals, count("skipped"));
  for (const auto& [suite, name, problem, message, text] : cases) {
    xml += fmt::format(R"(<testcase classname="misfire.{}" name="{}">)", escape_markup(suite),
                       escape_markup(name));
    xml += problem.empty() ? fmt::format("<system-out>{}</system-out>", escape_markup(text))
                           : fmt::format(R"(<{0} message="{1}">{2}</{0}>)", problem,
                                         escape_markup(message), escape_markup(text));
    xml += "</testcase>\n";
  }
  return xml + "</testsuite>\n</testsuites>\n";
}

}  // namespace misfire
