#include "harness/report/finding_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <utility>

#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/faults/plan.hpp"
#include "harness/findings/blame.hpp"
#include "harness/history/frames.hpp"

namespace misfire {
namespace {

constexpr std::size_t longest_line = 400;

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

std::string render_stack(std::string_view title, const Stack& stack, std::size_t most_frames) {
  auto text = fmt::format("  {}:\n", title);
  if (!stack.command_line.empty())
    text +=
        fmt::format("    $ {}\n", printable(with_short_ids(shell_line(stack.command_line)), 140));
  // The inner frames of a deep stack are often all one wrapper's, so each file then gets only one.
  auto frames = stack.frames;
  const auto are_in_one_file = [](const StackFrame& one, const StackFrame& other) {
    return one.file == other.file;
  };
  if (frames.size() > most_frames)
    frames.erase(std::unique(frames.begin(), frames.end(), are_in_one_file), frames.end());
  if (frames.size() < 3) frames = stack.frames;
  frames.resize(std::min(frames.size(), most_frames));
  for (const auto& frame : frames) {
    const bool begins_a_task =
        frame.only_started && (&frame == frames.data() || !(&frame - 1)->only_started);
    text += fmt::format("    {}{}: in {}: {}\n", begins_a_task ? "started from " : "",
                        printable(line_of(frame)), printable(frame.function, 60),
                        printable(frame.code, 100));
  }
  return text;
}

std::string render_site(const Finding& finding) {
  constexpr std::size_t most_frames = 6;
  const auto& site = *finding.site;
  auto text =
      fmt::format("\n  {}: in {}: {}{}\n  {:>5} | {}\n", printable(line_of(site)),
                  printable(site.function, 60), site.only_started ? "starts the task that " : "",
                  describe_mistake(finding.mistake), site.line, printable(site.code, 140));
  const auto& request = finding.request;
  if (finding.retry.frames.empty()) {
    if (request.frames.size() == 1 && request.command_line.empty()) return text;
    return text + render_stack("The request", request, most_frames);
  }
  if (path_of(request) == path_of(finding.retry))
    return text + render_stack("The request, and its retry", request, most_frames);
  return text + render_stack("The request", request, most_frames) +
         render_stack("The retry", finding.retry, most_frames);
}

std::string list_of(std::string_view label, std::vector<std::string> items) {
  constexpr std::size_t most_shown = 12;
  // So that line 9 comes before line 10.
  std::ranges::sort(items, {}, [](const std::string& item) {
    return std::tuple(item.substr(0, item.rfind(':')), item.size(), item);
  });
  const auto more =
      items.size() > most_shown ? fmt::format(" and {} more", items.size() - most_shown) : "";
  items.resize(std::min(items.size(), most_shown));
  return items.empty() ? "" : fmt::format("  {}: {}{}\n", label, fmt::join(items, ", "), more);
}

// Nothing for a single one, which has been shown already.
std::string list_of(std::string_view label, const std::set<Occurrence>& occurrences,
                    std::string Occurrence::*field) {
  std::vector<std::string> items;
  for (const auto& occurrence : occurrences) {
    const auto item = printable(with_short_ids(occurrence.*field), 60);
    if (!item.empty() && std::ranges::count(items, item) == 0) items.push_back(item);
  }
  return items.size() < 2 ? "" : list_of(label, std::move(items));
}

std::string render_replay(std::string_view label, const Finding& finding) {
  return finding.replay.empty()
             ? ""
             : fmt::format("{}{}\n", label, printable(replay_command(finding), SIZE_MAX));
}

}  // namespace

std::string render_reach(const RootCause& cause) {
  const auto& worst = cause.worst();
  const auto occurrences = cause.occurrences();
  auto text = list_of("Lines", occurrences, &Occurrence::line) +
              list_of("Operations", occurrences, &Occurrence::operation);
  if (worst.mistake == mistake::blind_retry)
    text += list_of("Commands", worst.occurrences, &Occurrence::subject);
  std::set<std::string> tests;
  for (const auto* finding : cause.findings) {
    for (const auto& test : finding->tests) tests.insert(printable(test, 100));
  }
  text += list_of("Tests", {tests.begin(), tests.end()});
  if (worst.plans > 1) {
    std::set<std::string> others;
    for (const auto* finding : cause.findings)
      others.insert(finding->reached_by.begin(), finding->reached_by.end());
    if (!worst.faults.empty()) others.erase(worst.faults.back().fault);
    const auto plans = counted(worst.plans, "plan");
    text += others.empty()
                ? fmt::format("  Reached by {}\n", plans)
                : fmt::format("  Also reached by: {} ({})\n", fmt::join(others, ", "), plans);
  }
  return text;
}

std::string advice_in(const Violation& violation) {
  if (!violation.hidden) return violation.advice;
  return "The protocol hides this loss: nothing in the reply shows it. Only a length, a checksum\n"
         "or an end marker in the data itself can.";
}

std::string indented(std::string_view label, std::string_view text) {
  std::string block;
  for (const auto line : split(text, '\n')) {
    block += fmt::format("{}{}\n", block.empty() ? label : "  ", printable(line, longest_line));
  }
  return block;
}

std::string render_timeline(const std::vector<Event>& events, bool in_full) {
  const auto shown = in_full ? std::vector(events.size(), true) : events_to_show(events);
  const auto width = events.empty() ? 0 : format_seconds(events.back().stamp.at).size();
  std::string text;
  std::size_t skipped = 0;
  std::string_view last_line;
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (!shown[i]) {
      ++skipped;
      continue;
    }
    if (skipped > 0)
      text += fmt::format("  ... {}\n", counted(std::exchange(skipped, 0), "more event"));
    const auto& event = events[i];
    auto what = printable(with_short_ids(event.text), in_full ? longest_line : 140);
    if (!event.line.empty() && std::exchange(last_line, event.line) != event.line)
      what += fmt::format("  ({})", printable(event.line));
    if (!event.mark.empty()) what = fmt::format("{:<32} <- {}", what, event.mark);
    text += fmt::format("  {:>{}}  {:<7}  {}\n", format_seconds(event.stamp.at), width, event.actor,
                        what);
    text += render_detail(event.detail, width + 13);
  }
  return text;
}

std::string shell_quoted(std::string_view text) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./=:,+@";
  if (!text.empty() && text.find_first_not_of(plain) == std::string_view::npos)
    return std::string(text);
  return "'" + replace_all(text, "'", "'\\''") + "'";
}

std::string shell_line(const std::vector<std::string>& words) {
  std::string line;
  for (const auto& word : words) line += (line.empty() ? "" : " ") + shell_quoted(word);
  return line;
}

std::string replay_command(const Finding& finding) {
  std::vector<std::string> words{"misfire", "run", finding.replay};
  words.insert(words.end(), finding.replay_flags.begin(), finding.replay_flags.end());
  return shell_line(words);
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

std::string_view describe_mistake(std::string_view name) {
  static const std::map<std::string_view, std::string_view> phrases{
      {mistake::blind_retry, "sends a command again that may have run"},
      {mistake::unchecked_result, "takes a failed or broken request for a result"},
      {mistake::hidden_loss, "has no way to tell that data was lost"},
      {mistake::race, "goes on before this is done"},
      {mistake::split_read, "expects each read to bring a whole unit"},
      {mistake::leak, "leaves something behind when this request goes wrong"},
      {mistake::no_clean_up, "makes something that is not cleaned up on every path"},
      {mistake::no_deadline, "waits with no deadline"},
      {mistake::missed_end, "does not notice that this request has ended"},
      {mistake::retry_policy, "tries again without a limit or a proper pause"},
      {mistake::gives_up, "gives up on a fault that it must survive"}};
  const auto phrase = phrases.find(name);
  return phrase == phrases.end() ? "makes the request" : phrase->second;
}

std::string headline(const RootCause& cause) {
  const auto& worst = cause.worst();
  return fmt::format("{}: {}: {}",
                     printable(worst.site            ? line_of(*worst.site)
                               : worst.cause.empty() ? "no fault"
                                                     : worst.cause),
                     worst.violation.invariant,
                     printable(with_short_ids(worst.violation.message), 140));
}

std::string render(const RootCause& cause, bool verbose, bool with_timeline) {
  const auto& finding = cause.worst();
  const auto& violation = finding.violation;
  auto text = fmt::format("FAIL  {}: {}\n", violation.invariant,
                          printable(violation.message, longest_line));
  if (finding.site) text += render_site(finding);
  if (!with_timeline) {
    text += indented("  ", "Under " + describe(finding.faults) + '.');
  } else if (!finding.timeline.empty()) {
    text += fmt::format("\n{}\n",
                        render_timeline(verbose ? finding.transcript : finding.timeline, verbose));
  }
  for (const auto& line : violation.details) text += indented("  ", line);
  if (!violation.details.empty() && with_timeline) text += '\n';
  text += indented("  ", advice_in(violation)) + render_reach(cause) +
          render_replay("  Replay: ", finding);
  for (const auto* other : std::span(cause.findings).subspan(1)) {
    text +=
        indented("  It also breaks ", other->violation.invariant + ": " + other->violation.message);
    for (const auto& line : other->violation.details) text += indented("    ", line);
    if (other->faults != finding.faults) text += render_replay("    Replay: ", *other);
  }
  return text + '\n';
}

}  // namespace misfire
