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

std::optional<Leftover> leftover_process(const Evidence& evidence, const std::vector<Starts>& all) {
  const auto running = [](const Start& start) { return !start.end; };
  const auto stopped = [](const Start& start) {
    return start.end && start.end->cause == Cause::client;
  };
  for (const auto& starts : all) {
    if (std::ranges::count_if(starts.run, running) <=
        std::ranges::count_if(starts.fault_free, running))
      continue;
    // A lookup that the fault-free run never needed leaves nothing that matters.
    if (starts.fault_free.empty() && !starts.example().has_side_effects()) continue;
    const auto overdue = [&](const Start& start) {
      const auto& baseline = starts.fault_free.front();
      return running(start) && baseline.exit_reported && baseline.end && baseline.line->end &&
             baseline.end->stamp.at <= baseline.line->end->stamp.at &&
             evidence.run.ended.at - start.started().at >
                 baseline.end->stamp.at - baseline.started().at;
    };
    // Otherwise it is the same process as in the fault-free run, and has only had less time.
    if (starts.run.size() > starts.fault_free.size() ||
        std::ranges::any_of(starts.fault_free, stopped) ||
        std::ranges::any_of(starts.run, overdue)) {
      const auto& orphan = *std::ranges::find_if(starts.run, running);
      return Leftover{"running process", orphan.command(), orphan.line->started};
    }
  }
  return std::nullopt;
}

}  // namespace

// A client that fails loudly often cannot clean up, so only a success is held to this.
void no_leak(const Evidence& evidence, Judgement& judgement) {
  if (!evidence.claims_full_success()) return;
  auto leftover = leftover_resource(evidence);
  const bool is_resource = leftover.has_value();
  if (!leftover) leftover = leftover_process(evidence, evidence.programs);
  if (!leftover &&
      std::ranges::any_of(evidence.run.executions, [](const Execution& line) { return !line.end; }))
    leftover = leftover_process(evidence, pair_lines(evidence));
  if (!leftover) return;
  const auto* last = evidence.run.firings.empty() || !evidence.run.firings.back().call
                         ? nullptr
                         : &evidence.run.calls[*evidence.run.firings.back().call];
  const bool clean_up_failed = last != nullptr && last->request_line.starts_with("DELETE ");
  judgement.violations.push_back(
      {fmt::format("the client claimed success and left {} behind: {}",
                   with_article(leftover->kind), printable(leftover->name, 80)),
       clean_up_failed
           ? "The clean-up failed, and the client went on. Try it again, or say that it failed."
       : is_resource ? "A request that seemed to fail may have worked. Keep one name across "
                       "attempts, and clean up by that name."
                     : "Giving up on a command does not stop it. Kill it, or wait for it.",
       {},
       leftover->made,
       "left behind",
       is_resource ? leftover->kind
                   : evidence.reference.name_of(Reference::commands, leftover->name)});
}

}  // namespace misfire::checks
