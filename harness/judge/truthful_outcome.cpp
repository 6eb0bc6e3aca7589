#include <fmt/format.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/judge/invariant.hpp"
#include "harness/judge/tokens.hpp"

namespace misfire::checks {
namespace {

bool ran_to_its_end(const ProgramStart* execution) {
  return execution->end && execution->end->cause == Cause::itself;
}

std::optional<std::string> unfinished_command(const Evidence& evidence) {
  for (const auto& starts : evidence.starts) {
    if (starts.fault_free.empty() || !starts.fault_free.front()->side_effects) continue;
    const auto command = printable(starts.example().command, 80);
    if (starts.run.empty()) return command + " never started";
    if (starts.falls_short()) {
      return fmt::format("{} started {}, not {}", command, counted(starts.run.size(), "time"),
                         starts.fault_free.size());
    }
    // A client that never waits for a command claims only to have started it.
    const auto awaited =
        std::ranges::count_if(starts.fault_free, [&](const ProgramStart* execution) {
          return ran_to_its_end(execution) &&
                 evidence.fault_free[execution->execution].exit_reported;
        });
    if (std::ranges::count_if(starts.run, ran_to_its_end) >= awaited) continue;
    const auto* unfinished = *std::ranges::find_if_not(starts.run, ran_to_its_end);
    return command + (unfinished->end ? " was killed" : " was still running");
  }
  return std::nullopt;
}

std::vector<std::string> possible_stand_ins(const Evidence& evidence) {
  for (const auto& [usual, other] : look_alikes(evidence.starts)) {
    if (!usual->falls_short()) continue;
    return {fmt::format("{} started in place of {}.", printable(other->command, 80),
                        printable(usual->fault_free.front()->command, 80)),
            fmt::format("{}.", one_command_advice)};
  }
  return {};
}

std::map<std::string, std::string> writes_in(const Ledger& ledger) {
  std::map<std::string, std::string> writes;
  for (const auto& change : ledger.file_changes) {
    if (change.kind != FileChange::Kind::replaced || change.execution ||
        was_replaced(ledger, change.guest))
      continue;
    writes[fmt::format("{} file {}", ledger[change.guest].provider, change.path)] = change.bytes;
  }
  for (const auto& input : ledger.inputs) {
    const char* what = input.kind == Input::Kind::image          ? "the image "
                       : input.kind == Input::Kind::request_body ? "the body of "
                                                                 : "the input of ";
    auto& stored = writes[what + input.subject];
    stored = input.continues ? stored + input.bytes : input.bytes;
  }
  return writes;
}

std::optional<std::string> broken_write(const Evidence& evidence) {
  const auto usual = writes_in(evidence.fault_free);
  const auto made = writes_in(evidence.run);
  for (const auto& [place, content] : usual) {
    const auto key = mask_possibly_generated(place);
    auto stored = made.find(place);
    if (stored == made.end() && key != place) {
      stored = std::ranges::find_if(made, [&](const auto& write) {
        return !usual.contains(write.first) && mask_possibly_generated(write.first) == key;
      });
    }
    if (stored == made.end()) return printable(place) + " was never written";
    // Other differences may be the client's own doing, such as a time in the content.
    if (stored->second.size() < content.size() && content.starts_with(stored->second)) {
      return fmt::format("{} got {} of its {} bytes", printable(place), stored->second.size(),
                         content.size());
    }
  }
  return std::nullopt;
}

std::optional<std::string> missing_resource(const Evidence& evidence) {
  std::map<std::string_view, int> owed;
  for (const auto& resource : evidence.fault_free.resources) {
    if (!resource.removed && !resource.seeded) ++owed[resource.kind];
  }
  for (const auto& resource : evidence.run.resources)
    owed[resource.kind] -= resource.seeded ? 0 : 1;
  for (const auto& [kind, count] : owed) {
    if (count > 0) return fmt::format("a {} was never created", kind);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Violation> truthful_outcome(const Evidence& evidence, Warnings& /*warnings*/) {
  const auto violation = [&](std::string message) {
    return Violation{std::move(message),
                     "No news is not good news. Without a real exit code the outcome is unknown: "
                     "say so.",
                     {},
                     evidence.run.ended,
                     "claims success"};
  };
  for (const auto& pair : pair_claims(evidence.fault_free, evidence.run)) {
    if (!pair.fault_free->ok && pair.run != nullptr && pair.run->ok) {
      return violation(pair.who() + " claimed success; in the fault-free run it fails");
    }
  }
  if (!claims_full_success(evidence.fault_free, evidence.run)) return std::nullopt;
  for (const auto shortfall : {unfinished_command, broken_write, missing_resource}) {
    if (const auto what = shortfall(evidence)) {
      auto found = violation("the client claimed success, but " + *what);
      found.details = possible_stand_ins(evidence);
      return found;
    }
  }
  return std::nullopt;
}

}  // namespace misfire::checks
