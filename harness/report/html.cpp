#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/faults/plan.hpp"
#include "harness/report/markup.hpp"
#include "harness/report/terminal.hpp"

namespace misfire {
namespace {

constexpr std::string_view page_start = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>misfire report</title><style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1d2430; max-width: 1400px; margin: 1.5em auto;
       padding: 0 1em; overflow-wrap: anywhere }
h2 { border-top: 1px solid #d5dae1; padding-top: 1em } h3, h4 { margin: 1em 0 .3em }
.runs { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(460px, 100%), 1fr));
        gap: 1.5em }
pre, code, .event, summary { font: 12.5px/1.5 ui-monospace, monospace; white-space: pre-wrap }
.event { display: grid; grid-template-columns: 6em 5.5em 3.5em 1fr; gap: .5em }
.event > :first-child { text-align: right } .event > :nth-child(-n+3), summary { color: #5b6675 }
.fault { background: #ffe9bf } .marked, .broke, del, .fail { background: #ffd9d9 }
.held, ins, .pass { background: #d9f2dd } .inconclusive { background: #ffe9bf }
h2 span { padding: 0 .4em } del, ins { display: block; text-decoration: none }
.grid { overflow-x: auto } table { border-collapse: collapse; font-size: 13px }
td, th { border: 1px solid #d5dae1; padding: .2em .5em; text-align: center; white-space: nowrap }
thead th { writing-mode: vertical-rl; text-align: right } tbody th { text-align: left }
svg { width: 100%; font-size: 11px } circle { fill: #3566b0 } line { stroke: #d5dae1 }
line.open { stroke: #9db7de; stroke-width: 5; stroke-linecap: round }
line.fault { stroke: #d98a0099; stroke-width: 2 } circle.marked { fill: #d02020 }
line.arrow { stroke: #5b6675; marker-end: url(#tip) } marker path { fill: #5b6675 }
line.stalled { stroke: #d02020; stroke-width: 3; stroke-dasharray: 4 4 }
.transcript pre { margin: 0 0 .3em 17em; padding-left: .6em; border-left: 2px solid #d5dae1 }
</style>
<svg width="0" height="0" style="position: absolute" aria-hidden="true"><marker id="tip" viewBox="0 0 6 6"
refX="6" refY="3" markerWidth="6" markerHeight="6" orient="auto"><path d="M0 0L6 3L0 6z"/></marker></svg>
<h1>misfire report</h1>
)";

constexpr std::size_t most_connection_lanes = 6;

// Lanes are the client, its connections and each provider. Connections that do not overlap share
// one.
struct Pools {
  struct Span {
    std::size_t first = 0;
    std::size_t last = 0;
    std::size_t lane = 0;
  };
  std::vector<std::string> names{"client"};
  std::map<std::size_t, Span> connections;

  explicit Pools(const std::vector<Event>& events) {
    for (std::size_t i = 0; i < events.size(); ++i) {
      if (events[i].connection)
        connections.try_emplace(*events[i].connection, Span{i}).first->second.last = i;
    }
    std::vector<std::size_t> busy_until;
    for (auto& entry : connections) {
      auto& span = entry.second;
      const auto free =
          std::ranges::find_if(busy_until, [&](std::size_t last) { return last < span.first; });
      const auto slot = std::min<std::size_t>(free - busy_until.begin(), most_connection_lanes - 1);
      busy_until.resize(std::max(busy_until.size(), slot + 1));
      busy_until[slot] = span.last;
      span.lane = slot + 1;
    }
    for (std::size_t i = 0; i < busy_until.size(); ++i)
      names.emplace_back(i == 0 ? "connections" : "");
    for (const auto& event : events) {
      for (const auto& actor : {event.actor, event.to}) {
        if (!actor.empty() && actor != "FAULT" && lane_of(actor) == names.size())
          names.push_back(actor);
      }
    }
  }

  std::size_t lane_of(const std::string& actor) const {
    return std::ranges::find(names, actor) - names.begin();
  }
};

std::size_t y_of(std::size_t lane) {
  return 12 + 20 * lane;
}

// An arrow to where a request or a reply goes, and a dashed line for as long as one goes
// unanswered.
std::string traffic_of(const Event& event, const Pools& lanes, double x, double x_of_waiting) {
  std::string svg;
  if (event.waits_until && event.connection) {
    svg += fmt::format(
        R"(<line class="stalled" x1="{0:.1f}" x2="{1:.1f}" y1="{2}" y2="{2}"><title>stalled until {3}</title></line>)",
        x, x_of_waiting, y_of(lanes.connections.at(*event.connection).lane),
        format_seconds(*event.waits_until));
  }
  if (event.to.empty()) return svg;
  const auto from = y_of(lanes.lane_of(event.actor));
  const auto to = y_of(lanes.lane_of(event.to));
  // Side by side, since a reply often comes at the moment of its request.
  return svg + fmt::format(R"(<line class="arrow" x1="{0:.1f}" x2="{0:.1f}" y1="{1}" y2="{2}"/>)",
                           x + (from < to ? -2 : 2), from, from < to ? to - 3 : to + 3);
}

std::string chart(const std::vector<Event>& events, Duration end) {
  constexpr double left = 85;
  constexpr double width = 500;
  const Pools lanes(events);
  // If no time passes, only the order is left to show.
  const bool timed = end >= std::chrono::milliseconds(1);
  const auto x = [&](const Event& event) {
    if (timed) return left + width * std::chrono::duration<double>(event.stamp.at) / end;
    return left +
           width * static_cast<double>(&event - events.data()) / static_cast<double>(events.size());
  };
  const auto y = y_of;
  const auto bottom = y(lanes.names.size());
  auto svg = fmt::format(
      R"(<svg viewBox="0 0 600 {}" role="img" aria-label="Events over simulated time">)",
      bottom + 8);
  for (std::size_t lane = 0; lane < lanes.names.size(); ++lane) {
    svg +=
        fmt::format(R"(<text y="{0}" dy="4">{1}</text><line x1="{2}" x2="{3}" y1="{0}" y2="{0}"/>)",
                    y(lane), escape_markup(lanes.names[lane]), left, left + width);
  }
  for (const auto& [number, span] : lanes.connections) {
    svg += fmt::format(
        R"(<line class="open" x1="{0:.1f}" x2="{1:.1f}" y1="{2}" y2="{2}"><title>connection {3}</title></line>)",
        x(events[span.first]), x(events[span.last]), y(span.lane), number + 1);
  }
  std::string on_top;
  for (const auto& event : events) {
    const auto title = escape_markup(format_seconds(event.stamp.at) + ' ' + printable(event.text));
    const std::chrono::duration<double> waited = event.waits_until.value_or(Duration{});
    svg += traffic_of(event, lanes, x(event), timed ? left + width * waited / end : x(event));
    if (event.actor == "FAULT") {
      svg += fmt::format(
          R"(<line class="fault" x1="{0:.1f}" x2="{0:.1f}" y1="2" y2="{1}"><title>{2}</title></line>)",
          x(event), bottom - 12, title);
    } else {
      const bool marked = !event.mark.empty();
      (marked ? on_top : svg) += fmt::format(
          R"(<circle class="{}" r="{}" cx="{:.1f}" cy="{}"><title>{}</title></circle>)",
          marked ? "marked" : "", marked ? 6 : 3, x(event), y(lanes.lane_of(event.actor)), title);
    }
  }
  return svg + on_top +
         fmt::format(
             R"(<text x="{0}" y="{1}">0s</text><text x="{2}" y="{1}" text-anchor="end">{3}</text></svg>)",
             left, bottom + 2, left + width,
             timed ? format_seconds(end) : "in order; no time passes");
}

std::string event_row(const Event& event) {
  return fmt::format(
      R"(<div class="event {}"><span>{}</span><span>{}</span><span>{}</span><span>{}{}</span></div>)",
      !event.mark.empty()      ? "marked"
      : event.actor == "FAULT" ? "fault"
                               : "",
      format_seconds(event.stamp.at), escape_markup(event.actor),
      event.connection ? fmt::format("c{}", *event.connection + 1) : "",
      escape_markup(printable(with_short_ids(event.text), 1000)),
      event.mark.empty() ? "" : "  <b>&larr; " + escape_markup(event.mark) + "</b>");
}

// A run, as a report has it. One that was merged has no transcript.
struct ShownRun {
  const std::vector<Event>& timeline;
  const std::vector<Event>& transcript;
};

std::string folded(const std::vector<Event>& transcript) {
  if (transcript.empty()) return "";
  std::string html = R"(<details class="transcript"><summary>The transcript</summary>)";
  for (const auto& event : transcript) {
    html += event_row(event) + '\n';
    if (event.detail.empty()) continue;
    html += "<pre>";
    for (const auto line : split(event.detail, '\n'))
      html += escape_markup(printable(with_short_ids(line), SIZE_MAX)) + '\n';
    html += "</pre>";
  }
  return html + "</details>";
}

std::string run_pane(std::string_view title, const ShownRun& run, Duration end) {
  const auto& events = run.timeline;
  auto html = fmt::format("<div><h4>{}</h4>{}\n", escape_markup(title), chart(events, end));
  const auto shown = events_to_show(events);
  for (std::size_t i = 0; i < events.size();) {
    const bool open = shown[i];
    std::string rows;
    std::size_t count = 0;
    for (; i < events.size() && shown[i] == open; ++i, ++count) rows += event_row(events[i]) + '\n';
    html += open ? rows
                 : fmt::format("<details><summary>{}</summary>{}</details>",
                               counted(count, "more event"), rows);
  }
  return html + folded(run.transcript) + "</div>";
}

// Both on one scale of time.
std::string side_by_side(std::string_view title, const ShownRun& run, const Outcome& outcome) {
  const ShownRun fault_free{outcome.fault_free_timeline, outcome.fault_free_transcript};
  if (run.timeline.empty() || fault_free.timeline.empty()) return "";
  const auto end = std::max(run.timeline.back().stamp.at, fault_free.timeline.back().stamp.at);
  return fmt::format("<div class=\"runs\">{}{}</div>\n", run_pane(title, run, end),
                     run_pane("With no fault", fault_free, end));
}

std::string finding_section(const Finding& finding, const Outcome& outcome) {
  const auto& violation = finding.violation;
  auto html = fmt::format("<h3>{}{}: {}</h3><p>{}</p>\n", finding.known ? "(known) " : "",
                          escape_markup(violation.invariant), escape_markup(violation.message),
                          violation.hidden ? "The protocol hides this loss from every client."
                                           : escape_markup(violation.advice));
  if (!violation.details.empty()) html += "<h4>The answer: &minus; missing, + extra</h4><pre>";
  for (const auto& line : violation.details) {
    html += fmt::format("<{0}>{1}</{0}>",
                        line.starts_with('-')   ? "del"
                        : line.starts_with('+') ? "ins"
                                                : "div",
                        escape_markup(line));
  }
  if (!violation.details.empty()) html += "</pre>";
  html += side_by_side("With " + describe(finding.faults), {finding.timeline, finding.transcript},
                       outcome);
  if (finding.replay.empty()) return html;
  return html +
         fmt::format("<p>Replay: <code>{}</code></p>\n", escape_markup(replay_command(finding)));
}

std::string grid(const Coverage& coverage) {
  auto faults = fault_names();
  std::erase_if(faults, [&](const std::string& fault) {
    return std::ranges::none_of(coverage.grid,
                                [&](const auto& row) { return row.second.contains(fault); });
  });
  auto html = fmt::format(
      "<h3>What was tried</h3><p>Each cell counts the plans that broke an invariant, of those "
      "tried.</p>"
      "<div class=\"grid\"><table><thead><tr><td></td><th>{}</th></tr></thead><tbody>\n",
      fmt::join(faults, "</th><th>"));
  for (const auto& [operation, cells] : coverage.grid) {
    html += fmt::format("<tr><th>{}</th>", escape_markup(operation));
    for (const auto& fault : faults) {
      const auto cell = cells.find(fault);
      html += cell == cells.end() ? "<td></td>"
                                  : fmt::format(R"(<td class="{}">{}/{}</td>)",
                                                cell->second.broke > 0 ? "broke" : "held",
                                                cell->second.broke, cell->second.tried);
    }
    html += "</tr>\n";
  }
  html += "</tbody></table></div>\n";
  for (const auto& left_out : coverage.left_out)
    html += fmt::format("<p>Not covered: {}</p>\n", escape_markup(left_out));
  return html;
}

}  // namespace

std::string html_report(const std::vector<Outcome>& outcomes) {
  std::string html(page_start);
  for (const auto& outcome : outcomes) {
    html += fmt::format("<h2><span class=\"{0}\">{0}</span> {1}</h2>\n", to_string(outcome.verdict),
                        escape_markup(outcome.name));
    const auto notes = [&](std::string_view label, const auto& texts) {
      for (const auto& text : texts)
        html += fmt::format("<pre><b>{}:</b> {}</pre>\n", label, escape_markup(text));
    };
    notes("Expected to break", outcome.expected);
    notes("Not as expected", outcome.unmet);
    notes("Not proved", texts_of(outcome.inconclusive_reasons));
    notes("Warning", texts_of(outcome.warnings));
    for (const auto& finding : outcome.findings) html += finding_section(finding, outcome);
    if (outcome.findings.empty())
      html += side_by_side("With the scenario's faults", {outcome.timeline, outcome.transcript},
                           outcome);
    if (outcome.coverage) html += grid(*outcome.coverage);
  }
  return html + "</html>\n";
}

}  // namespace misfire
