#include "harness/history/timeline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/history/describe.hpp"
#include "harness/history/frames.hpp"

namespace misfire {
namespace {

std::string line_that_made(const Stack* stack) {
  return stack == nullptr ? "" : line_of(users_frames(*stack).front());
}

void add_call(std::vector<Event>& events, const Call& call, Duration end) {
  const auto asked = call.command.empty() ? call.request_line
                                          : fmt::format("{}  {}", call.request_line, call.command);
  events.push_back(
      {call.asked, "client", asked, call.connection, {}, std::string(call.operation->provider())});
  events.back().line = line_that_made(call.stack.get());
  if (call.damaged && !call.delivered &&
      call.closed.value_or(end) > call.shape.ended.value_or(call.asked.at))
    events.back().waits_until = call.closed.value_or(end);
  if (call.answered) {
    events.push_back({*call.answered,
                      std::string(call.operation->provider()),
                      call.over_ssh
                          ? fmt::format("answered {}", call.operation->verb())
                          : fmt::format("answered {} with {}", call.operation->verb(), call.status),
                      call.connection,
                      {},
                      "client"});
  }
}

void add_execution(std::vector<Event>& events, const Execution& execution, const GuestFact& guest) {
  const std::string actor(guest.provider);
  events.push_back(
      {execution.started, actor,
       fmt::format("{} pid {}", execution.restart_of ? "restarted" : "started", execution.pid)});
  if (const auto& end = execution.end) {
    events.push_back(
        {end->stamp, actor,
         fmt::format("pid {} {} {}", execution.pid,
                     end->cause == Cause::itself ? "exited" : "was killed, exit", end->exit_code)});
  }
}

// What commands do to files is too much for a timeline.
void add_upload(std::vector<Event>& events, const FileChange& change, const GuestFact& guest) {
  const std::string actor(guest.provider);
  if (change.kind == FileChange::Kind::removed) {
    events.push_back({change.stamp, actor, "removed " + change.path});
  } else if (change.kind == FileChange::Kind::replaced) {
    events.push_back(
        {change.stamp, actor,
         fmt::format("stored {} in {}", counted(change.bytes.size(), "byte"), change.path)});
  } else if (change.kind == FileChange::Kind::extended) {
    events.push_back(
        {change.stamp, actor,
         fmt::format("added {} to {}", counted(change.bytes.size(), "byte"), change.path)});
  }
}

void add_resource(std::vector<Event>& events, const Resource& resource) {
  const std::string actor(resource.provider);
  const auto what = fmt::format("{} {}", resource.kind, resource.name);
  if (!resource.seeded) events.push_back({resource.created, actor, "created " + what});
  if (resource.removed) events.push_back({*resource.removed, actor, "removed " + what});
}

}  // namespace

std::vector<Event> timeline(const Ledger& ledger) {
  std::vector<Event> events;
  for (const auto& connect : ledger.connects) {
    if (!connect.refused) continue;
    events.push_back(
        {connect.stamp, "client", fmt::format("connect to {}: refused", connect.provider)});
    events.back().line = line_that_made(connect.stack.get());
  }
  for (const auto& call : ledger.calls) add_call(events, call, ledger.ended.at);
  for (const auto& execution : ledger.executions) {
    if (!execution.is_a_request()) add_execution(events, execution, ledger[execution.guest]);
  }
  for (const auto& change : ledger.file_changes) {
    if (!change.execution) add_upload(events, change, ledger[change.guest]);
    if (change.execution && ledger[*change.execution].is_a_request()) {
      events.push_back({ledger[*change.execution].started,
                        std::string(ledger[change.guest].provider), "added to " + change.path});
    }
  }
  for (const auto& resource : ledger.resources) add_resource(events, resource);
  for (const auto& note : ledger.notes) {
    events.push_back({note.stamp, std::string(note.actor), note.text});
  }
  for (const auto& firing : ledger.firings) {
    const auto fault = describe(ledger.plan[firing.fault]);
    events.push_back({firing.stamp, "FAULT", firing.avoided ? fault + ": avoided" : fault});
    if (firing.call) events.back().connection = ledger.calls[*firing.call].connection;
  }
  events.push_back({ledger.ended, "client", ledger.end_reason});
  std::ranges::stable_sort(events, {}, [](const Event& event) { return event.stamp.order; });
  return events;
}

std::vector<bool> events_to_show(const std::vector<Event>& events) {
  constexpr std::size_t short_enough = 24;
  constexpr std::size_t context = 4;
  const std::size_t first_fault =
      std::ranges::find(events, "FAULT", &Event::actor) - events.begin();
  // A line that says how many events were left out would be no shorter than a few of them.
  const auto set_up =
      first_fault == events.size() || first_fault < context + 3 ? 0 : first_fault - context;
  std::vector<bool> shown(events.size());
  std::fill(shown.begin() + static_cast<long>(set_up), shown.end(),
            events.size() - set_up <= short_enough);
  std::size_t faults = 0;
  for (std::size_t i = 0; i < events.size(); ++i) {
    const bool early_fault = events[i].actor == "FAULT" && ++faults <= 3;
    if (!early_fault && events[i].mark.empty() && i != set_up && i + 1 != events.size()) continue;
    for (auto j = i == set_up ? i : i - std::min(i, context);
         j < std::min(events.size(), i + context + 1); ++j) {
      shown[j] = true;
    }
  }
  return shown;
}

}  // namespace misfire
