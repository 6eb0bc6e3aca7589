#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/base/strings.hpp"
#include "harness/judge/invariant.hpp"

namespace misfire::checks {
namespace {

using Executions = std::vector<const ProgramStart*>;

std::optional<Violation> surplus(const Executions& fault_free, const Executions& run) {
  const auto allowed = std::max<std::size_t>(1, fault_free.size());
  if (run.size() <= allowed || !run.front()->side_effects) return std::nullopt;
  auto message =
      fmt::format("{} started {} times", printable(run.front()->command, 80), run.size());
  // `serve` may have no fault-free run to speak of.
  if (!fault_free.empty())
    message +=
        "; the fault-free run starts it " + (allowed == 1 ? "once" : counted(allowed, "time"));
  Violation violation{std::move(message),
                      "A lost reply does not mean that the command did not run. Look it up before "
                      "sending it again."};
  if (fault_free.empty()) {
    violation.advice += "\nIf it is only a lookup, give it a rule with \"repeatable\": true.";
  }
  violation.culprit = run[allowed]->started;
  violation.mark = allowed == 1 ? "second start" : "one start too many";
  return violation;
}

}  // namespace

std::optional<Violation> at_most_once(const Evidence& evidence, Warnings& warnings) {
  for (const auto& starts : evidence.starts) {
    if (auto violation = surplus(starts.fault_free, starts.run)) return violation;
    // `job 1001` twice and `job 1002` never is a duplicate, though the total is right.
    if (starts.fault_free.size() < 2) continue;
    std::map<std::string_view, std::pair<Executions, Executions>> by_command;
    for (const auto* start : starts.fault_free) by_command[start->command].first.push_back(start);
    for (const auto* start : starts.run) by_command[start->command].second.push_back(start);
    for (const auto& [command, both] : by_command) {
      if (auto violation = surplus(both.first, both.second)) return violation;
    }
  }
  for (const auto& alike : look_alikes(evidence.starts)) {
    if (alike.usual->falls_short()) continue;
    warnings.push_back(fmt::format(
        "under faults the client started both {} and something much like it, which was not counted "
        "as a repeat. {}",
        printable(alike.usual->fault_free.front()->command, 80), one_command_advice));
  }
  return std::nullopt;
}

}  // namespace misfire::checks
