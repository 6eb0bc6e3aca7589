#include "harness/report/terminal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <utility>

#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/faults/plan.hpp"
#include "harness/history/frames.hpp"

namespace misfire {
namespace {

std::string render_answers(const std::vector<Claim>& answers) {
  constexpr std::size_t most_shown = 3;
  std::string text;
  for (const auto& answer : std::span(answers).first(std::min(answers.size(), most_shown))) {
    const auto lines = split(trim(answer.text), '\n');
    const auto name = answer.call.empty() ? "" : " of " + printable(answer.call, 60);
    text += fmt::format(
        "{} compared{}: {}{}\n", answer.ok ? "Answer" : "Error", name,
        lines.empty() ? "(empty)" : printable(with_short_ids(lines[0]), 70),
        lines.size() > 1 ? fmt::format(" (and {})", counted(lines.size() - 1, "more line")) : "");
  }
  return text;
}

std::string render_coverage(const Coverage& coverage, std::size_t runs, const Shard& shard) {
  std::vector<std::string_view> operations;
  std::set<std::string_view> faults;
  for (const auto& [operation, cells] : coverage.grid) {
    operations.push_back(operation);
    for (const auto& [fault, cell] : cells) faults.insert(fault);
  }
  const auto skipped = fmt::format(" (and {} skipped as equal to one of them)", coverage.skipped);
  auto text = fmt::format(
      "Covered: {}{} in {}, to depth {}", counted(coverage.plans - coverage.never_fired, "plan"),
      coverage.skipped > 0 ? skipped : "", counted(runs, "run"), coverage.depth);
  if (!operations.empty()) {
    text += fmt::format("; {} on {}", counted(faults.size(), "kind") + " of fault",
                        fmt::join(operations, ", "));
  }
  std::vector<std::string> left_out(coverage.left_out.begin(), coverage.left_out.end());
  if (coverage.never_fired > 0)
    left_out.push_back(counted(coverage.never_fired, "plan") + " whose fault never fired");
  if (shard.count > 1)
    left_out.push_back(
        fmt::format("the other {} of this search", counted(shard.count - 1, "shard")));
  if (coverage.complete)
    left_out.push_back(fmt::format("{}plans of {} (--depth {})", coverage.depth == 1 ? "most " : "",
                                   counted(coverage.depth + 1, "fault"), coverage.depth + 1));
  return fmt::format("{}\nNot covered: {}\n", text, fmt::join(left_out, "; "));
}

std::string render_failures(const Coverage& coverage) {
  constexpr std::size_t most_shown = 10;
  std::string text;
  if (!coverage.gave_up.empty())
    text +=
        "The client failed on these passing faults, where trying again was safe (--survive makes "
        "them findings):\n";
  for (const auto& [operation, faults] : coverage.gave_up)
    text += fmt::format("  {}: {}\n", operation, fmt::join(faults, ", "));
  // One of each type first, and of those the rarest: what only one fault leads to is likelier to be
  // a crash.
  std::map<std::string_view, std::size_t> types;
  std::multimap<std::pair<std::size_t, std::size_t>, std::string> errors;
  for (const auto& [error, faults] : coverage.errors) {
    const auto example = coverage.error_examples.find(error);
    const auto& shown = example == coverage.error_examples.end() ? error : example->second;
    errors.emplace(std::pair(types[std::string_view(shown).substr(0, 32)]++, faults.size()),
                   fmt::format("  {}  ({})\n", printable(shown), fmt::join(faults, ", ")));
  }
  if (!errors.empty()) text += "Errors that the client ended with:\n";
  std::size_t shown = 0;
  for (const auto& [count, line] : errors) {
    if (shown++ < most_shown) text += line;
  }
  if (shown > most_shown)
    text += fmt::format("  and {} more, which --json lists\n", shown - most_shown);
  return text;
}

std::string render_notes(const std::set<std::string>& notes) {
  constexpr std::size_t most_shown = 5;
  std::string text = notes.empty() ? "" : "Notes (--strict makes them findings):\n";
  std::size_t shown = 0;
  for (const auto& note : notes) {
    if (shown++ < most_shown) text += indented("  ", note);
  }
  return shown > most_shown
             ? fmt::format("{}  and {} more, which --json lists\n", text, shown - most_shown)
             : text;
}

std::string render_tests(const SuiteFacts& suite) {
  constexpr auto phrases = std::to_array<std::string_view>(
      {"searched", "covered by the search of others", "can be searched", "cannot be searched",
       "touched no fake", "only had a connection refused", "skipped", "with faults of their own",
       "opted out"});
  static_assert(phrases.size() == TestState::names.size());
  std::string searchable;
  std::map<TestState::Kind, std::size_t> counts;
  for (const auto& test : suite.tests) {
    ++counts[test.kind];
    if (test.kind == TestState::Kind::searchable) searchable += indented("  ", test.name);
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [kind, count] : counts)
    parts.push_back(fmt::format("{} {}", count, phrases.at(static_cast<std::size_t>(kind))));
  return fmt::format("{}{}Tests: {}\n",
                     searchable.empty() ? "" : "These tests can be searched, and got no fault:\n",
                     searchable,
                     parts.empty() ? "none" : fmt::format("{}", fmt::join(parts, ", ")));
}

std::string how_little_ran(const Outcome& outcome) {
  if (!outcome.coverage || outcome.coverage->complete || outcome.coverage->planned == 0) return "";
  const auto& coverage = *outcome.coverage;
  return fmt::format(", but the search stopped after {} of {} ({}%)", coverage.done,
                     counted(coverage.planned, "plan"), coverage.percent());
}

// With no site to show it, one mistake is often several findings. Its story is told once.
bool is_told_by(const Finding& earlier, const Finding& finding) {
  return !earlier.known &&
         (earlier.faults == finding.faults ||
          (!finding.site && earlier.violation.invariant == finding.violation.invariant &&
           earlier.cause == finding.cause && earlier.subject != finding.subject));
}

std::string render_summary(const std::vector<RootCause>& causes) {
  std::vector<std::string> lines;
  for (const auto& cause : causes) {
    if (!cause.worst().known) lines.push_back(headline(cause));
  }
  return lines.size() < 2
             ? ""
             : fmt::format("\nFindings, worst first:\n  {}\n", fmt::join(lines, "\n  "));
}

std::string closing_line(const Outcome& outcome, const std::vector<RootCause>& causes) {
  const auto name = outcome.name.empty() ? "" : printable(outcome.name) + ": ";
  const std::size_t known =
      std::ranges::count_if(causes, [](const RootCause& cause) { return cause.worst().known; });
  switch (outcome.verdict) {
    case Verdict::pass:
      if (known > 0)
        return fmt::format("PASS  {}nothing new; {}{}\n", name, counted(known, "known finding"),
                           how_little_ran(outcome));
      if (outcome.expected.empty())
        return fmt::format("PASS  {}every invariant held{}\n", name, how_little_ran(outcome));
      return fmt::format("PASS  {}breaks {}, as expected\n", name,
                         fmt::join(outcome.expected, " and "));
    case Verdict::fail:
      if (!outcome.unmet.empty()) return fmt::format("FAIL  {}an expectation was not met\n", name);
      return fmt::format("FAIL  {}{}\n", name, counted(causes.size() - known, "finding"));
    case Verdict::inconclusive:
      break;
  }
  return fmt::format("INCONCLUSIVE  {}this proves nothing about the client\n", name);
}

}  // namespace

std::string_view to_string(Verdict verdict) {
  return verdict == Verdict::pass ? "pass" : verdict == Verdict::fail ? "fail" : "inconclusive";
}

std::vector<Remark> sections_of(const Outcome& outcome, Detail detail) {
  std::vector<Remark> sections;
  const auto add = [&](std::string_view code, std::string text) {
    if (!text.empty()) sections.push_back({std::string(code), std::move(text)});
  };
  const auto causes = causes_of(outcome.findings);
  for (const auto& cause : causes) {
    const auto& finding = cause.worst();
    if (finding.known) {
      add("known", fmt::format("KNOWN  {}{}: {}\n",
                               finding.site ? printable(line_of(*finding.site)) + ": " : "",
                               finding.violation.invariant, printable(finding.violation.message)));
    } else if (outcome.verdict != Verdict::pass || detail.expected_findings) {
      const auto tells_it = [&](const RootCause& earlier) {
        return is_told_by(earlier.worst(), finding);
      };
      add("finding",
          render(cause, detail.transcripts, std::none_of(causes.data(), &cause, tells_it)));
    }
  }
  if (detail.transcripts && std::ranges::count(sections, "finding", &Remark::code) == 0) {
    add("timeline", render_timeline(outcome.transcript, /*in_full=*/true) + '\n');
  } else if (!outcome.unmet.empty() && outcome.findings.empty()) {
    add("timeline", render_timeline(outcome.timeline) + '\n');
  }
  for (const auto& unmet : outcome.unmet) add("unmet", indented("Not as expected: ", unmet));
  if (outcome.coverage) add("loud_failures", render_failures(*outcome.coverage));
  add("notes", render_notes(outcome.notes));
  for (const auto& [code, text] : outcome.warnings) add(code, indented("Warning: ", text));
  for (const auto& [code, text] : outcome.inconclusive_reasons) {
    add(code, indented("Not proved: ", text));
    if (code == "fails_without_fault" && !outcome.suite)
      add("expect_failure", R"(If that failure is intended, add: "expect": {"succeeds": false})"
                            "\n");
  }
  if (!detail.transcripts && !std::ranges::all_of(outcome.answers, &Claim::ok) &&
      outcome.verdict == Verdict::inconclusive)
    add("try_verbose", "--verbose shows each request, reply and command of that run.\n");
  if (outcome.verdict == Verdict::pass) add("answers", render_answers(outcome.answers));
  if (outcome.suite) add("tests", render_tests(*outcome.suite));
  if (outcome.coverage)
    add("coverage", render_coverage(*outcome.coverage, outcome.runs, outcome.shard));
  if (outcome.verdict == Verdict::fail) add("summary", render_summary(causes));
  add("verdict", closing_line(outcome, causes));
  return sections;
}

std::string render(const Outcome& outcome, Detail detail) {
  return fmt::format("{}", fmt::join(texts_of(sections_of(outcome, detail)), ""));
}

}  // namespace misfire
