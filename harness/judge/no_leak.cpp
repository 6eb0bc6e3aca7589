#include <fmt/format.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/judge/invariant.hpp"

namespace misfire::checks {
namespace {

struct Leftover {
  std::string kind;
  std::string name;
  Stamp made;
};

std::optional<Leftover> leftover_resource(const Evidence& evidence) {
  std::map<std::string_view, int> allowed;
  for (const auto& resource : evidence.fault_free.resources) {
    if (!resource.removed && !resource.seeded) ++allowed[resource.kind];
  }
  // Newest first: the one that the client lost track of is the earlier attempt's.
  const auto& resources = evidence.run.resources;
  for (auto resource = resources.rbegin(); resource != resources.rend(); ++resource) {
    if (!resource->removed && !resource->seeded && --allowed[resource->kind] < 0) {
      return Leftover{resource->kind, resource->name, resource->created};
    }
  }
  for (const auto& seed : evidence.fault_free.resources) {
    const auto is_removed = [&](const Resource& other) {
      return other.seeded && other.name == seed.name && other.removed;
    };
    if (is_removed(seed) && std::ranges::none_of(resources, is_removed))
      return Leftover{"resource", seed.name, {}};
  }
  return std::nullopt;
}

std::optional<Leftover> leftover_process(const Evidence& evidence) {
  const auto running = [](const ProgramStart* execution) { return !execution->end; };
  const auto stopped = [](const ProgramStart* execution) {
    return execution->end && execution->end->cause == Cause::client;
  };
  for (const auto& starts : evidence.starts) {
    if (std::ranges::count_if(starts.run, running) <=
        std::ranges::count_if(starts.fault_free, running)) {
      continue;
    }
    // A lookup that the fault-free run never needed leaves nothing that matters.
    if (starts.fault_free.empty() && !starts.example().side_effects) continue;
    const auto overdue = [&](const ProgramStart* execution) {
      const auto* usual = starts.fault_free.front();
      return running(execution) && evidence.fault_free[usual->execution].exit_reported &&
             evidence.run.ended.at - execution->started.at >
                 usual->end->stamp.at - usual->started.at;
    };
    // Otherwise it is the same process as in the fault-free run, and has only had less time.
    if (starts.run.size() > starts.fault_free.size() ||
        std::ranges::any_of(starts.fault_free, stopped) ||
        std::ranges::any_of(starts.run, overdue)) {
      const auto* orphan = *std::ranges::find_if(starts.run, running);
      return Leftover{"running process", orphan->command, orphan->started};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Violation> no_leak(const Evidence& evidence, Warnings& warnings) {
  if (evidence.run.ending != Ending::finished) return std::nullopt;
  auto leftover = leftover_resource(evidence);
  if (!leftover) leftover = leftover_process(evidence);
  if (!leftover) return std::nullopt;
  if (!claims_full_success(evidence.fault_free, evidence.run)) {
    warnings.push_back(
        fmt::format("after failing loudly, the client left a {} behind", leftover->kind));
    return std::nullopt;
  }
  return Violation{
      fmt::format("the client claimed success and left a {} behind: {}", leftover->kind,
                  printable(leftover->name, 80)),
      "A request that seemed to fail may have worked. Keep one name across attempts, and clean up "
      "by that name.",
      {},
      leftover->made,
      "left behind"};
}

}  // namespace misfire::checks
