#include "harness/invariants/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/text/strings.hpp"
#include "harness/text/tokens.hpp"

namespace misfire {

std::string ClaimPair::who() const {
  return fault_free->call.empty() ? "the client"
                                  : fmt::format("call \"{}\"", printable(fault_free->call, 60));
}

std::vector<ClaimPair> pair_claims(const Ledger& fault_free, const Ledger& run) {
  std::multimap<std::string_view, const Claim*> unpaired;
  for (const auto& claim : run.claims) unpaired.emplace(claim.call, &claim);
  std::vector<ClaimPair> pairs;
  for (const auto& claim : fault_free.claims) {
    auto& pair = pairs.emplace_back(ClaimPair{&claim});
    const auto first = unpaired.lower_bound(claim.call);
    if (first == unpaired.end() || first->first != claim.call) continue;
    pair.run = first->second;
    unpaired.erase(first);
  }
  return pairs;
}

bool claims_full_success(const Ledger& fault_free, const Ledger& run) {
  const auto pairs = pair_claims(fault_free, run);
  return run.ending == Ending::finished && std::ranges::any_of(run.claims, &Claim::ok) &&
         std::ranges::all_of(pairs, [](const ClaimPair& pair) {
           return !pair.fault_free->ok || (pair.run != nullptr && pair.run->ok);
         });
}

std::vector<Starts> pair_starts(const Ledger& fault_free, const Ledger& run) {
  std::vector<Starts> all;
  std::map<std::string, std::size_t> by_key;
  const auto entry = [&](const std::string& key) -> Starts& {
    const auto [found, added] = by_key.emplace(key, all.size());
    if (added) all.emplace_back();
    return all[found->second];
  };
  for (const auto& execution : fault_free.executions) {
    entry(mask_possibly_generated(execution.command)).fault_free.push_back(&execution);
  }
  const auto known = all.size();
  for (const auto& execution : run.executions) {
    // Loose matching is safe only against a command that the fault-free run vouches for.
    const auto loose = by_key.find(mask_possibly_generated(execution.command));
    auto& starts = loose != by_key.end() && loose->second < known
                       ? all[loose->second]
                       : entry(mask_generated(execution.command));
    starts.run.push_back(&execution);
  }
  return all;
}

}  // namespace misfire
