#include "harness/search/connect_targets.hpp"

#include <algorithm>

#include "harness/faults/plan.hpp"

namespace misfire {
namespace {

// Nothing if the request came on a connection that was already open.
std::optional<ConnectTarget> target_for(const Call& call, const Ledger& dry_run) {
  if (call.reused) return std::nullopt;
  const auto& carrier = dry_run.connects[call.connection];
  ConnectTarget connect_target{0, carrier.stamp.at};
  for (std::size_t i = 0; i < call.connection; ++i) {
    if (dry_run.connects[i].provider != carrier.provider) continue;
    connect_target = {connect_target.attempt + 1, carrier.stamp.at - dry_run.connects[i].stamp.at};
  }
  return connect_target;
}

}  // namespace

// Earliest first, because each fault changes what follows it.
ConnectTargets connect_targets_of(const Plan& plan, const Ledger& fault_free, const DryRun& run) {
  ConnectTargets connect_targets(plan.size());
  std::vector<std::size_t> without_target;
  for (std::size_t i = 0; i < plan.size(); ++i) {
    if (kind_of(plan[i]).at_connect) without_target.push_back(i);
  }
  while (!without_target.empty()) {
    Plan others;
    ConnectTargets their_targets;
    for (std::size_t i = 0; i < plan.size(); ++i) {
      if (std::ranges::find(without_target, i) != without_target.end()) continue;
      others.push_back(plan[i]);
      their_targets.push_back(connect_targets[i]);
    }
    const auto played = others.empty() ? Ledger{} : run(others, their_targets);
    const auto& dry_run = others.empty() ? fault_free : played;
    const auto next = std::ranges::min_element(without_target, {}, [&](std::size_t i) {
      const auto* target = first_target(plan[i], dry_run);
      return target == nullptr ? UINT64_MAX : target->asked.order;
    });
    const auto* target = first_target(plan[*next], dry_run);
    if (target == nullptr) break;
    const bool can_apply = target->secure || !kind_of(plan[*next]).at_handshake;
    if ((target->traits & trait::transport) != 0 && can_apply)
      connect_targets[*next] = target_for(*target, dry_run);
    without_target.erase(next);
  }
  return connect_targets;
}

}  // namespace misfire
