#include "harness/search/equal_plans.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "harness/faults/plan.hpp"

namespace misfire {
namespace {

bool crosses_a_unix_socket(const Fault& fault, const Experiment& experiment) {
  const auto& providers = experiment.providers;
  return experiment.subject->uses_real_sockets() &&
         std::ranges::find(providers, Operation{fault.on, {}}.provider(), &ProviderSpec::name)
             ->unix_socket;
}

Fault as_on_the_wire(Fault fault, const Experiment& experiment) {
  // A Unix socket has no reset.
  if (crosses_a_unix_socket(fault, experiment)) fault.with.erase("close");
  // It is only tried on a reused connection. But `survives` may tell the two apart by name.
  if (fault.fault == "stale_connection" && fault.times == 1 && experiment.rules.survives.empty())
    fault.fault = "drop_request";
  return fault;
}

}  // namespace

std::size_t remove_equals(std::vector<Candidate>& candidates, const Experiment& experiment) {
  std::map<std::tuple<std::size_t, std::string, int, Parameters>, std::size_t> families;
  std::map<std::size_t, std::size_t> stand_ins;
  std::vector<Candidate> distinct;
  for (auto& candidate : candidates) {
    const auto wire = as_on_the_wire(candidate.fault, experiment);
    const auto [first, is_new] =
        families.try_emplace({candidate.call, wire.fault, wire.times, wire.with}, candidate.family);
    // A persistent fault comes after its transient form, and follows that to its stand-in.
    candidate.family = stand_ins.emplace(candidate.family, first->second).first->second;
    if (is_new) distinct.push_back(std::move(candidate));
  }
  return std::exchange(candidates, std::move(distinct)).size() - families.size();
}

bool outlasted_last_fault(const Ledger& run) {
  const auto& fault = run.plan.back();
  if (!kind_of(fault).at_connect) {
    return std::ranges::count_if(run.calls, [&](auto& call) { return addresses(fault, call); }) >
           fault.nth;
  }
  const auto firing = std::ranges::find(run.firings, run.plan.size() - 1, &Firing::fault);
  return firing != run.firings.end() &&
         std::ranges::any_of(run.connects, [&](const ConnectAttempt& attempt) {
           return !attempt.refused && attempt.stamp.order > firing->stamp.order;
         });
}

}  // namespace misfire
