// One cause on the page: its line, what to do, and the run that shows it.
#include <fmt/format.h>

#include <span>

#include "harness/base/strings.hpp"
#include "harness/faults/plan.hpp"
#include "harness/history/frames.hpp"
#include "harness/report/finding_text.hpp"
#include "harness/report/html_parts.hpp"
#include "harness/report/markup.hpp"

namespace misfire {
namespace {

std::string violation_markup(const Violation& violation, std::size_t longest) {
  return fmt::format("<b>{}</b>: {}", escape_markup(violation.invariant),
                     escape_markup(printable(with_short_ids(violation.message), longest)));
}

std::string frame_markup(const StackFrame& frame, bool begins_a_task) {
  return fmt::format("<li><span>{}{} in {}</span> <code>{}</code></li>",
                     begins_a_task ? "started from " : "", escape_markup(line_of(frame)),
                     escape_markup(frame.function), escape_markup(printable(frame.code, 400)));
}

std::string stack_markup(std::string_view title, const Stack& stack) {
  auto html = fmt::format(R"(<h3>{}</h3><ul class="frames">)", title);
  if (!stack.command_line.empty()) {
    html +=
        fmt::format("<li><span>runs</span> <code>{}</code></li>",
                    escape_markup(printable(with_short_ids(shell_line(stack.command_line)), 400)));
  }
  bool was_in_a_starter = false;
  for (const auto& frame : stack.frames)
    html += frame_markup(
        frame, !std::exchange(was_in_a_starter, frame.only_started) && frame.only_started);
  return html + "</ul>\n";
}

std::string site_markup(const Finding& finding) {
  if (!finding.site) return "";
  const auto& site = *finding.site;
  return fmt::format(
      "<p><code>{}</code> in <code>{}</code> {}{}:</p><pre "
      "class=\"site\"><span>{}</span>{}</pre>\n",
      escape_markup(line_of(site)), escape_markup(site.function),
      site.only_started ? "starts the task that " : "", describe_mistake(finding.mistake),
      site.line, escape_markup(printable(site.code, 400)));
}

std::string stacks_markup(const Finding& finding) {
  const auto& request = finding.request;
  if (request.frames.empty()) return "";
  if (finding.retry.frames.empty()) {
    const bool is_the_site = request.frames.size() == 1 && request.command_line.empty();
    return is_the_site ? "" : stack_markup("The request", request);
  }
  if (path_of(request) == path_of(finding.retry))
    return stack_markup("The request, and its retry", request);
  return stack_markup("The request", request) + stack_markup("The retry", finding.retry);
}

std::string details_markup(const Violation& violation) {
  std::string html;
  for (const auto& line : violation.details) {
    html += fmt::format("<{0}>{1}</{0}>",
                        line.starts_with('-')   ? "del"
                        : line.starts_with('+') ? "ins"
                                                : "span",
                        escape_markup(line));
  }
  return html.empty() ? "" : fmt::format("<pre class=\"difference\">{}</pre>\n", html);
}

std::string replay_markup(const Finding& finding) {
  if (finding.replay.empty()) return "";
  return fmt::format("<p>Replay: <kbd>{}</kbd></p>\n", escape_markup(replay_command(finding)));
}

std::string run_markup(const Finding& finding) {
  return fmt::format("<h3>With {}</h3>\n{}",
                     finding.faults.empty() ? "no fault" : escape_markup(describe(finding.faults)),
                     run_diagram(finding.timeline, finding.transcript));
}

std::string known_tag(const Finding& finding) {
  return finding.known ? R"(<span class="tag inconclusive">known</span> )" : "";
}

}  // namespace

std::string cause_in_brief(const RootCause& cause) {
  const auto& worst = cause.worst();
  const auto place = worst.site ? line_of(*worst.site) : worst.cause;
  return fmt::format("{}<code>{}</code> {}", known_tag(worst),
                     place.empty() ? "no fault" : escape_markup(place),
                     violation_markup(worst.violation, 140));
}

std::string cause_section(const RootCause& cause, std::string_view id) {
  const auto& worst = cause.worst();
  auto html =
      fmt::format("<article id=\"{}\"><h2>{}{}</h2>\n<div>{}{}<p class=\"advice\">{}</p>\n", id,
                  known_tag(worst), violation_markup(worst.violation, 1000), site_markup(worst),
                  details_markup(worst.violation), escape_markup(advice_in(worst.violation)));
  html += replay_markup(worst) + stacks_markup(worst);
  const auto reach = render_reach(cause);
  for (const auto line : split(reach, '\n'))
    html += fmt::format("<p class=\"aside\">{}</p>\n", escape_markup(trim(line)));
  for (const auto* other : std::span(cause.findings).subspan(1)) {
    html += fmt::format("<p>It also breaks {}</p>\n{}", violation_markup(other->violation, 1000),
                        details_markup(other->violation));
    if (other->faults != worst.faults)
      html += replay_markup(*other) + folded("That run", run_markup(*other));
  }
  return fmt::format("{}</div><div>{}</div></article>\n", html, run_markup(worst));
}

}  // namespace misfire
