#include "harness/history/transcript.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/base/strings.hpp"

namespace misfire {
namespace {

constexpr std::size_t longest_detail = 4096;

// Cut only between words, so that no part of a credential is left to go unrecognised.
std::string start_of(std::string_view text, bool may_be_cut_already = false) {
  if (text.size() < longest_detail + (may_be_cut_already ? 0 : 1)) return std::string(text);
  const auto end = text.find_last_of(" \n,", longest_detail - 1);
  return concat({text.substr(0, end == std::string_view::npos ? 0 : end), "\n(and more)"});
}

std::string output_of(std::string_view out, std::string_view err) {
  auto text = start_of(out);
  if (!err.empty() && !text.empty() && !text.ends_with('\n')) text += '\n';
  return err.empty() ? text : concat({text, "On standard error:\n", start_of(err)});
}

std::string client_output(const Ledger& ledger) {
  auto text = ledger.output;
  for (const auto& claim : ledger.claims) {
    if (!claim.call.empty())
      text += fmt::format("{} {}: ", claim.call, claim.ok ? "gave" : "failed");
    if (claim.ok || !claim.call.empty()) text += claim.text;
    if (!claim.call.empty() && !text.ends_with('\n')) text += '\n';
  }
  const std::string_view errors = ledger.error_output;
  const auto skipped =
      errors.size() < longest_detail ? 0 : errors.find('\n', errors.size() - longest_detail) + 1;
  return output_of(text, errors.substr(skipped));
}

}  // namespace

std::vector<Event> transcript(const Ledger& ledger) {
  auto events = timeline(ledger);
  std::map<std::uint64_t, Event*> by_order;
  for (auto& event : events) by_order[event.stamp.order] = &event;
  for (const auto& call : ledger.calls) {
    by_order.at(call.asked.order)->text = concat({call.request_line, call.query});
    by_order.at(call.asked.order)->detail =
        start_of(call.request_body, /*may_be_cut_already=*/true);
    if (call.answered) by_order.at(call.answered->order)->detail = start_of(call.body);
  }
  for (const auto& line : ledger.executions) {
    if (line.is_a_request()) continue;
    by_order.at(line.started.order)->text += ": " + line.command;
    by_order.at((line.end ? line.end->stamp : line.started).order)->detail =
        output_of(line.output, line.error_output);
  }
  by_order.at(ledger.ended.order)->detail = client_output(ledger);
  for (const auto& program : ledger.programs) {
    const auto& line = ledger[program.execution];
    if (line.is_a_request() || (program.command == line.command && !program.opaque)) continue;
    events.push_back({program.started, std::string(ledger[program.guest].provider),
                      fmt::format("pid {} runs {}{}", line.pid, program.command,
                                  program.opaque ? " (it has no rule)" : "")});
  }
  std::ranges::stable_sort(events, {}, [](const Event& event) { return event.stamp.order; });
  return events;
}

}  // namespace misfire
