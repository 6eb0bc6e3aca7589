#include "harness/report/terminal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <utility>

#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/faults/plan.hpp"

namespace misfire {
namespace {

constexpr std::size_t longest_line = 400;

std::string indented(std::string_view label, std::string_view text) {
  std::string block;
  for (const auto line : split(text, '\n')) {
    block += fmt::format("{}{}\n", block.empty() ? label : "  ", printable(line, longest_line));
  }
  return block;
}

std::string render_detail(std::string_view detail, std::size_t margin) {
  constexpr std::size_t most_lines = 40;
  const auto lines = split(detail, '\n');
  std::string text;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const bool is_in_the_middle = i >= most_lines / 2 && i + most_lines / 2 < lines.size();
    if (is_in_the_middle && i > most_lines / 2) continue;
    text += fmt::format("{:{}}| {}\n", "", margin,
                        is_in_the_middle ? "... " + counted(lines.size() - most_lines, "more line")
                                         : printable(with_short_ids(lines[i]), longest_line));
  }
  return text;
}

std::string render_answers(const std::vector<Claim>& answers) {
  constexpr std::size_t most_shown = 3;
  std::string text;
  for (const auto& answer : std::span(answers).first(std::min(answers.size(), most_shown))) {
    const auto lines = split(answer.text, '\n');
    const auto name = answer.call.empty() ? "" : " of " + printable(answer.call, 60);
    text += fmt::format(
        "{} compared{}: {}{}\n", answer.ok ? "Answer" : "Error", name,
        lines.empty() ? "(empty)" : printable(with_short_ids(lines[0]), 70),
        lines.size() > 1 ? fmt::format(" (and {})", counted(lines.size() - 1, "more line")) : "");
  }
  return text;
}

std::string render_timeline(const std::vector<Event>& events, bool in_full = false) {
  const auto shown = in_full ? std::vector(events.size(), true) : events_to_show(events);
  const auto width = events.empty() ? 0 : format_seconds(events.back().stamp.at).size();
  std::string text;
  std::size_t skipped = 0;
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (!shown[i]) {
      ++skipped;
      continue;
    }
    if (skipped > 0)
      text += fmt::format("  ... {}\n", counted(std::exchange(skipped, 0), "more event"));
    const auto& event = events[i];
    auto what = printable(with_short_ids(event.text), in_full ? longest_line : 140);
    if (!event.mark.empty()) what = fmt::format("{:<32} <- {}", what, event.mark);
    text += fmt::format("  {:>{}}  {:<7}  {}\n", format_seconds(event.stamp.at), width, event.actor,
                        what);
    text += render_detail(event.detail, width + 13);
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
        "Gave up on one transient fault, with a safe way on (--survive makes these findings):\n";
  for (const auto& [operation, faults] : coverage.gave_up)
    text += fmt::format("  {}: {}\n", operation, fmt::join(faults, ", "));
  // The rarest first: an error that one fault leads to is likelier to be a crash.
  std::multimap<std::size_t, std::string> errors;
  for (const auto& [error, faults] : coverage.errors)
    errors.emplace(faults.size(),
                   fmt::format("  {}  ({})\n", printable(error), fmt::join(faults, ", ")));
  if (!errors.empty()) text += "Errors that the client ended with:\n";
  std::size_t shown = 0;
  for (const auto& [count, line] : errors) {
    if (shown++ < most_shown) text += line;
  }
  if (shown > most_shown)
    text += fmt::format("  and {} more, which --json lists\n", shown - most_shown);
  return text;
}

std::string how_little_ran(const Outcome& outcome) {
  if (!outcome.coverage || outcome.coverage->complete || outcome.coverage->planned == 0) return "";
  const auto& coverage = *outcome.coverage;
  return fmt::format(", but the search stopped after {} of {} ({}%)", coverage.done,
                     counted(coverage.planned, "plan"), coverage.percent());
}

// One mistake often breaks several invariants, or one for several commands. Its story is told once.
bool is_told_by(const Finding& earlier, const Finding& finding) {
  return !earlier.known && (earlier.faults == finding.faults ||
                            (earlier.violation.invariant == finding.violation.invariant &&
                             earlier.cause == finding.cause && earlier.subject != finding.subject));
}

std::string closing_line(const Outcome& outcome) {
  const auto name = outcome.name.empty() ? "" : printable(outcome.name) + ": ";
  const std::size_t known = std::ranges::count_if(outcome.findings, &Finding::known);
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
      return fmt::format("FAIL  {}{}\n", name, counted(outcome.findings.size() - known, "finding"));
    case Verdict::inconclusive:
      break;
  }
  return fmt::format("INCONCLUSIVE  {}this proves nothing about the client\n", name);
}

}  // namespace

std::string_view to_string(Verdict verdict) {
  return verdict == Verdict::pass ? "pass" : verdict == Verdict::fail ? "fail" : "inconclusive";
}

std::string shell_quoted(std::string_view text) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./=:,+@";
  if (!text.empty() && text.find_first_not_of(plain) == std::string_view::npos)
    return std::string(text);
  return "'" + replace_all(text, "'", "'\\''") + "'";
}

std::string replay_command(const Finding& finding) {
  auto command = "misfire run " + shell_quoted(finding.replay);
  for (const auto& word : finding.replay_flags) command += ' ' + shell_quoted(word);
  return command;
}

std::string with_short_ids(std::string_view text) {
  std::string shortened;
  for (const auto token : tokens_of(text)) {
    const bool is_id =
        token.size() >= 32 && token.find_first_not_of("0123456789abcdef") == std::string_view::npos;
    shortened += is_id ? token.substr(0, 12) : token;
  }
  return shortened;
}

std::string render(const Finding& finding, bool verbose) {
  const auto& violation = finding.violation;
  auto text = fmt::format("FAIL  {}: {}\n", violation.invariant,
                          printable(violation.message, longest_line));
  if (!finding.timeline.empty())
    text += fmt::format("\n{}\n",
                        render_timeline(verbose ? finding.transcript : finding.timeline, verbose));
  for (const auto& line : violation.details) text += indented("  ", line);
  if (!violation.details.empty() && !finding.timeline.empty()) text += '\n';
  if (violation.hidden) {
    text +=
        "  The protocol hides this loss: nothing in the reply shows it. Only a length, a checksum\n"
        "  or an end marker in the data itself can.\n";
  } else {
    text += indented("  ", violation.advice);
  }
  if (finding.plans > 1) {
    auto others = finding.reached_by;
    if (!finding.faults.empty()) others.erase(finding.faults.back().fault);
    const auto plans = counted(finding.plans, "plan");
    text += others.empty()
                ? fmt::format("  Reached by {}\n", plans)
                : fmt::format("  Also reached by: {} ({})\n", fmt::join(others, ", "), plans);
  }
  if (!finding.replay.empty())
    text += fmt::format("  Replay: {}\n", printable(replay_command(finding), SIZE_MAX));
  return text + '\n';
}

std::vector<Remark> sections_of(const Outcome& outcome, Detail detail) {
  std::vector<Remark> sections;
  const auto add = [&](std::string_view code, std::string text) {
    if (!text.empty()) sections.push_back({std::string(code), std::move(text)});
  };
  for (const auto& finding : outcome.findings) {
    if (finding.known) {
      add("known", fmt::format("KNOWN  {}: {}\n", finding.violation.invariant,
                               printable(finding.violation.message)));
    } else if (outcome.verdict != Verdict::pass || detail.expected_findings) {
      auto shown = finding;
      const auto tells_it = [&](const Finding& earlier) { return is_told_by(earlier, finding); };
      if (std::any_of(outcome.findings.data(), &finding, tells_it)) {
        shown.timeline.clear();
        shown.violation.details.insert(shown.violation.details.begin(),
                                       "Under " + describe(finding.faults) + '.');
      }
      add("finding", render(shown, detail.transcripts));
    }
  }
  if (detail.transcripts && std::ranges::count(sections, "finding", &Remark::code) == 0) {
    add("timeline", render_timeline(outcome.transcript, /*in_full=*/true) + '\n');
  } else if (!outcome.unmet.empty() && outcome.findings.empty()) {
    add("timeline", render_timeline(outcome.timeline) + '\n');
  }
  for (const auto& unmet : outcome.unmet) add("unmet", indented("Not as expected: ", unmet));
  if (outcome.coverage) add("loud_failures", render_failures(*outcome.coverage));
  for (const auto& [code, text] : outcome.warnings) add(code, indented("Warning: ", text));
  for (const auto& [code, text] : outcome.inconclusive_reasons) {
    add(code, indented("Not proved: ", text));
    if (code == "fails_without_fault")
      add("expect_failure", R"(If that failure is intended, add: "expect": {"succeeds": false})"
                            "\n");
  }
  if (!detail.transcripts && !std::ranges::all_of(outcome.answers, &Claim::ok) &&
      outcome.verdict == Verdict::inconclusive)
    add("try_verbose", "--verbose shows each request, reply and command of that run.\n");
  if (outcome.verdict == Verdict::pass) add("answers", render_answers(outcome.answers));
  if (outcome.coverage)
    add("coverage", render_coverage(*outcome.coverage, outcome.runs, outcome.shard));
  add("verdict", closing_line(outcome));
  return sections;
}

std::string render(const Outcome& outcome, Detail detail) {
  return fmt::format("{}", fmt::join(texts_of(sections_of(outcome, detail)), ""));
}

}  // namespace misfire
