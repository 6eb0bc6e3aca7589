#include "harness/judge/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/base/strings.hpp"
#include "harness/judge/tokens.hpp"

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

bool was_replaced(const Ledger& ledger, GuestId guest) {
  const auto& old = ledger[guest];
  return old.lost && std::any_of(&old + 1, ledger.guests.data() + ledger.guests.size(),
                                 [&](const GuestFact& later) {
                                   return later.provider == old.provider && later.name == old.name;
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
  // No command holds a NUL, so a declared name cannot meet a masked one.
  const auto key = [](const ProgramStart& execution, auto mask) {
    return execution.same_as.empty() ? mask(execution.command) : '\0' + execution.same_as;
  };
  for (const auto& execution : fault_free.programs) {
    if (fault_free[execution.execution].restart_of) continue;
    entry(key(execution, mask_possibly_generated)).fault_free.push_back(&execution);
  }
  const auto known = all.size();
  for (const auto& execution : run.programs) {
    if (run[execution.execution].restart_of) continue;
    // Loose matching is safe only against a command that the fault-free run vouches for.
    const auto loose = by_key.find(key(execution, mask_possibly_generated));
    auto& starts = loose != by_key.end() && loose->second < known
                       ? all[loose->second]
                       : entry(key(execution, mask_generated));
    starts.run.push_back(&execution);
  }
  return all;
}

std::vector<LookAlike> look_alikes(const std::vector<Starts>& all) {
  const auto is_new = [](const Starts& starts) {
    return starts.fault_free.empty() && starts.example().side_effects;
  };
  if (std::ranges::none_of(all, is_new)) return {};
  std::map<std::string, const Starts*, std::less<>> known;
  for (const auto& starts : all) {
    if (starts.fault_free.empty() || !starts.example().side_effects) continue;
    auto& slot = known[mask_numbers(starts.fault_free.front()->command)];
    // Of `job 1` and `job 2`, the one that did not start is likelier to have been replaced.
    if (slot == nullptr || starts.falls_short()) slot = &starts;
  }
  std::vector<LookAlike> found;
  for (const auto& starts : all) {
    if (!is_new(starts)) continue;
    const auto masked = mask_numbers(starts.example().command);
    for (auto end = masked.size(); end != 0 && end != std::string::npos;
         end = masked.rfind(" -", end - 1)) {
      const auto usual = known.find(std::string_view(masked).substr(0, end));
      if (usual == known.end()) continue;
      found.push_back({usual->second, &starts.example()});
      break;
    }
  }
  return found;
}

}  // namespace misfire
