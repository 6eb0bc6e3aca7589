// A sequence diagram with a row for each event. It is made of boxes and not drawn, so the browser
// wraps each label, and none can cover another at any width.
#include <fmt/format.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/faults/table.hpp"
#include "harness/report/finding_text.hpp"
#include "harness/report/html_parts.hpp"
#include "harness/report/markup.hpp"

namespace misfire {
namespace {

bool is_fault(const Event& event) {
  return event.actor == "FAULT";
}

// Null for any other event, and for a fault that the client avoided.
const FaultKind* fault_shown_by(const Event& event) {
  if (!is_fault(event) || event.text.ends_with(": avoided")) return nullptr;
  return find_fault_kind(event.text.substr(0, event.text.find(' ')));
}

bool damages_a_reply(const Event& event) {
  const auto* kind = fault_shown_by(event);
  return kind != nullptr &&
         (kind->fault_class == FaultClass::partial || kind->fault_class == FaultClass::connection);
}

class SequenceDiagram {
 public:
  explicit SequenceDiagram(const std::vector<Event>& events) : events_(events) {
    std::map<std::size_t, const Event*> latest;  // By connection.
    for (const auto& event : events) {
      for (const auto& actor : {event.actor, event.to}) {
        if (!actor.empty() && !is_fault(event) && lane_of(actor) == lanes_.size())
          lanes_.push_back(actor);
      }
      if (!event.connection) continue;
      const auto* before = std::exchange(latest[*event.connection], &event);
      if (before == nullptr) continue;
      if (damages_a_reply(*before) && event.to == "client") damaged_replies_.insert(&event);
      if (damages_a_reply(event) && before->to == "client") damaged_replies_.insert(before);
    }
  }

  // The events that are not `shown` are folded away.
  std::string draw(const std::vector<bool>& shown) const {
    auto html = fmt::format(R"(<div class="sequence" style="--gaps:{}"><div class="actors">)",
                            std::max<std::size_t>(lanes_.size() - 1, 1));
    for (const auto& name : lanes_) html += fmt::format("<b>{}</b>", escape_markup(name));
    html += "</div>\n";
    for (std::size_t first = 0, end = 0; first < events_.size(); first = end) {
      std::string rows;
      std::string last_time;
      for (; end < events_.size() && shown[end] == shown[first]; ++end) {
        const auto time = format_seconds(events_[end].stamp.at);
        rows += row(events_[end], std::exchange(last_time, time) == time ? "" : time);
      }
      html += shown[first] ? rows
              : first == 0 ? folded(counted(end, "event") + " of set-up", rows)
                           : folded(counted(end - first, "more event"), rows);
    }
    return html + "</div>\n";
  }

 private:
  std::size_t lane_of(const std::string& actor) const {
    return std::ranges::find(lanes_, actor) - lanes_.begin();
  }

  static std::string label(const Event& event) {
    auto html = escape_markup(printable(with_short_ids(event.text), 1000));
    const auto remark = [&](std::string_view text) {
      html += fmt::format("<small>{}</small>", escape_markup(text));
    };
    if (event.waits_until)
      html += fmt::format(" <em>stalled until {}</em>", format_seconds(*event.waits_until));
    if (!event.mark.empty()) html += fmt::format(" <mark>{}</mark>", escape_markup(event.mark));
    if (event.actor == "client" && event.connection) {
      remark(fmt::format("{}{}connection {}", event.line, event.line.empty() ? "" : ", ",
                         *event.connection + 1));
    } else if (!event.line.empty()) {
      remark(event.line);
    }
    if (const auto* kind = fault_shown_by(event)) remark(kind->client_sees);
    if (!event.detail.empty())
      html += fmt::format("<pre>{}</pre>", escape_markup(with_short_ids(event.detail)));
    return html;
  }

  // The classes and the lanes of an event's box.
  std::string shape(const Event& event) const {
    if (is_fault(event)) return R"(class="fault")";
    const auto from = lane_of(event.actor);
    if (event.to.empty())
      return from == 0 ? R"(class="note own")"
                       : fmt::format(R"(class="note" style="--to:{}")", from);
    const auto to = lane_of(event.to);
    return fmt::format(R"(class="{}{}" style="--from:{};--to:{}")", from < to ? "request" : "reply",
                       damaged_replies_.contains(&event) ? " damaged" : "", std::min(from, to),
                       std::max(from, to));
  }

  std::string row(const Event& event, std::string_view time) const {
    return fmt::format("<div class=\"event\"><time>{}</time><div><div {}>{}</div></div></div>\n",
                       time, shape(event), label(event));
  }

  const std::vector<Event>& events_;
  std::vector<std::string> lanes_{"client"};
  std::set<const Event*> damaged_replies_;
};

}  // namespace

std::string run_diagram(const std::vector<Event>& timeline, const std::vector<Event>& transcript) {
  if (timeline.empty()) return "";
  auto html = SequenceDiagram(timeline).draw(events_to_show(timeline));
  if (transcript.empty()) return html;
  return html + folded("The transcript, with each request, reply and output",
                       SequenceDiagram(transcript).draw(std::vector(transcript.size(), true)));
}

}  // namespace misfire
