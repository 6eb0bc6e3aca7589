// The page's outline. The verdict, the causes and the grid come before any detail.
#include <fmt/format.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/report/html_parts.hpp"
#include "harness/report/json.hpp"
#include "harness/report/markup.hpp"
#include "harness/report/terminal.hpp"

namespace misfire {
namespace {

constexpr std::string_view page_start = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>misfire report</title>
)";

std::string verdict_tag(Verdict verdict) {
  return fmt::format(R"(<span class="tag {0}">{0}</span>)", to_string(verdict));
}

class ScenarioPart {
 public:
  ScenarioPart(const Outcome& outcome, std::size_t number)
      : outcome_(outcome),
        id_(fmt::format("scenario-{}", number)),
        causes_(causes_of(outcome.findings)),
        sections_(sections_of(outcome)) {}

  std::string in_brief() const {
    return fmt::format("<li>{} <a href=\"#{}\">{}</a>{}</li>\n", verdict_tag(outcome_.verdict), id_,
                       closing_words(), list_of_causes());
  }

  std::string in_full() const {
    auto html = fmt::format("<section id=\"{}\"><h1>{} {}</h1>\n{}", id_,
                            verdict_tag(outcome_.verdict), closing_words(), list_of_causes());
    html += remarks("Not as expected", outcome_.unmet) +
            remarks("Not proved", texts_of(outcome_.inconclusive_reasons));
    if (outcome_.coverage) html += coverage_grids(*outcome_.coverage);
    html += remarks("Warning", texts_of(outcome_.warnings));
    const auto said_too = text_of("coverage") + text_of("answers");
    for (const auto line : split(said_too, '\n'))
      html += fmt::format("<p class=\"aside\">{}</p>\n", escape_markup(line));
    if (const auto failures = text_of("loud_failures"); !failures.empty())
      html += folded("Where the client failed and said so",
                     fmt::format("<pre>{}</pre>", escape_markup(failures)));
    for (const auto& cause : causes_) html += cause_section(cause, id_of(cause));
    return html + other_runs() + "</section>\n";
  }

 private:
  // A part of the terminal's report.
  std::string text_of(std::string_view code) const {
    const auto section = std::ranges::find(sections_, code, &Remark::code);
    return section == sections_.end() ? "" : section->text;
  }

  // The terminal's last line, after the verdict.
  std::string closing_words() const {
    const auto line = text_of("verdict");
    return escape_markup(trim(std::string_view(line).substr(line.find(' '))));
  }

  std::string id_of(const RootCause& cause) const {
    return fmt::format("{}-cause-{}", id_, &cause - causes_.data() + 1);
  }

  std::string list_of_causes() const {
    std::string items;
    for (const auto& cause : causes_)
      items +=
          fmt::format("<li><a href=\"#{}\">{}</a></li>\n", id_of(cause), cause_in_brief(cause));
    return items.empty() ? "" : fmt::format("<ol class=\"causes\">{}</ol>\n", items);
  }

  static std::string remarks(std::string_view label, const std::vector<std::string>& texts) {
    std::string html;
    for (const auto& text : texts)
      html += fmt::format("<p class=\"remark\"><b>{}:</b> {}</p>\n", label, escape_markup(text));
    return html;
  }

  std::string other_runs() const {
    std::string html;
    if (causes_.empty() && std::ranges::count(outcome_.timeline, "FAULT", &Event::actor) > 0) {
      html = "<h2>With the scenario's faults</h2>\n" +
             run_diagram(outcome_.timeline, outcome_.transcript);
    }
    // A run that was cut short may have only the one timeline.
    const auto fault_free =
        outcome_.fault_free_timeline.empty() && html.empty()
            ? run_diagram(outcome_.timeline, outcome_.transcript)
            : run_diagram(outcome_.fault_free_timeline, outcome_.fault_free_transcript);
    if (!fault_free.empty()) html += folded("With no fault", fault_free);
    return fmt::format("<div class=\"runs\">{}</div>", html);
  }

  const Outcome& outcome_;
  std::string id_;
  std::vector<RootCause> causes_;
  std::vector<Remark> sections_;
};

}  // namespace

std::string folded(std::string_view summary, std::string_view content) {
  return fmt::format("<details><summary>{}</summary>{}</details>\n", summary, content);
}

std::string html_report(const std::vector<Outcome>& outcomes) {
  std::map<Verdict, std::string> index;
  std::string body;
  for (const auto& outcome : outcomes) {
    const ScenarioPart part(outcome, &outcome - outcomes.data() + 1);
    index[outcome.verdict] += part.in_brief();
    body += part.in_full();
  }
  if (outcomes.size() > 1) {
    body.insert(
        0, fmt::format("<nav><h1>{} {}</h1><ul>{}</ul></nav>\n",
                       verdict_tag(overall_verdict(outcomes)), counted(outcomes.size(), "scenario"),
                       index[Verdict::fail] + index[Verdict::inconclusive] + index[Verdict::pass]));
  }
  return concat({page_start, "<style>", page_style(), "</style>\n", body, "</html>\n"});
}

}  // namespace misfire
