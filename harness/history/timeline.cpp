#include "harness/history/timeline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/time.hpp"
#include "harness/faults/plan.hpp"
#include "harness/judge/tokens.hpp"
#include "harness/sim/random.hpp"

namespace misfire {
namespace {

void add_call(std::vector<Event>& events, const Call& call) {
  const auto asked = call.command.empty() ? call.request_line
                                          : fmt::format("{}  {}", call.request_line, call.command);
  events.push_back({call.asked, "client", asked, call.connection});
  if (call.answered) {
    events.push_back({*call.answered, std::string(call.operation->provider()),
                      fmt::format("answered {} with {}", call.operation->verb(), call.status),
                      call.connection});
  }
}

void add_execution(std::vector<Event>& events, const Execution& execution) {
  const std::string actor(execution.provider);
  events.push_back({execution.started, actor, fmt::format("started pid {}", execution.pid)});
  if (execution.ended) {
    events.push_back(
        {*execution.ended, actor,
         fmt::format("pid {} {} {}", execution.pid,
                     execution.ended_by == Cause::itself ? "exited" : "was killed, exit",
                     execution.exit_code)});
  }
}

void add_resource(std::vector<Event>& events, const Resource& resource) {
  const std::string actor(resource.provider);
  const auto what = fmt::format("{} {}", resource.kind, resource.name);
  events.push_back({resource.created, actor, "created " + what});
  if (resource.removed) events.push_back({*resource.removed, actor, "removed " + what});
}

}  // namespace

std::vector<Event> timeline(const Ledger& ledger) {
  std::vector<Event> events;
  for (const auto& connect : ledger.connects) {
    if (!connect.refused) continue;
    events.push_back(
        {connect.stamp, "client", fmt::format("connect to {}: refused", connect.provider)});
  }
  for (const auto& call : ledger.calls) add_call(events, call);
  for (const auto& execution : ledger.executions) add_execution(events, execution);
  for (const auto& resource : ledger.resources) add_resource(events, resource);
  for (const auto& note : ledger.notes) {
    events.push_back({note.stamp, std::string(note.actor), note.text});
  }
  for (const auto& firing : ledger.firings) {
    const auto fault = describe(ledger.plan[firing.fault]);
    events.push_back({firing.stamp, "FAULT", firing.avoided ? fault + ": avoided" : fault});
    if (firing.call) events.back().connection = ledger.calls[*firing.call].connection;
  }
  events.push_back({ledger.ended, "client", ledger.last_words});
  std::ranges::sort(events, {}, [](const Event& event) { return event.stamp.order; });
  return events;
}

std::vector<bool> events_to_show(const std::vector<Event>& events) {
  constexpr std::size_t short_enough = 30;
  constexpr std::size_t context = 4;
  std::vector<bool> shown(events.size(), events.size() <= short_enough);
  std::size_t faults = 0;
  for (std::size_t i = 0; i < events.size(); ++i) {
    const bool early_fault = events[i].actor == "FAULT" && ++faults <= 3;
    if (!early_fault && events[i].mark.empty() && i != 0 && i + 1 != events.size()) continue;
    for (auto j = i - std::min(i, context); j < std::min(events.size(), i + context + 1); ++j) {
      shown[j] = true;
    }
  }
  return shown;
}

std::string trace_hash(const Ledger& ledger) {
  std::uint64_t hash = stable_hash("");
  const auto add = [&](std::string_view text) {
    hash = stable_hash("\n", stable_hash(TokenMask().apply(text), hash));
  };
  for (const auto& event : timeline(ledger)) {
    add(format_seconds(event.stamp.at));
    add(event.actor);
    add(event.text);
  }
  // Replies hold times to the nanosecond, and runtimes differ by microseconds from run to run.
  for (const auto& call : ledger.calls) add(mask_generated(call.body));
  for (const auto& claim : ledger.claims) {
    add(claim.call);
    add(claim.ok ? mask_generated(claim.text) : "failed");
  }
  return fmt::format("{:016x}", hash);
}

}  // namespace misfire
