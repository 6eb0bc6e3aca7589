#include "harness/judge/evidence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/base/strings.hpp"

namespace misfire {

bool Rules::ignores_file(const std::string& path) const {
  return std::ranges::any_of(ignored_files,
                             [&](const std::string& glob) { return glob_matches(glob, path); });
}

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

Evidence::Evidence(const Reference& reference, const Ledger& run, const Rules& rules)
    : reference(reference),
      fault_free(reference.fault_free()),
      run(run),
      rules(rules),
      has_new_names(!reference.knows_every_name_in(run)),
      claims(pair_claims(fault_free, run)),
      programs(pair_programs(*this)) {}

std::string Evidence::name_of(std::string_view kind, std::string_view text) const {
  return has_new_names ? reference.name_of(kind, text) : std::string(text);
}

std::string Evidence::shown(std::string_view command) const {
  constexpr std::size_t room = 80;
  if (command.size() <= room) return printable(command, room);
  return printable(reference.name_of(Reference::commands, command), room);
}

bool Evidence::claims_full_success() const {
  return run.ending == Ending::finished && std::ranges::any_of(run.claims, &Claim::ok) &&
         std::ranges::none_of(claims, &ClaimPair::fell_short);
}

bool was_replaced(const Ledger& ledger, GuestId guest) {
  const auto& old = ledger[guest];
  return old.lost && std::any_of(&old + 1, ledger.guests.data() + ledger.guests.size(),
                                 [&](const GuestFact& later) {
                                   return later.provider == old.provider && later.name == old.name;
                                 });
}

const Call* last_call_before(Stamp stamp, const Ledger& ledger) {
  const auto after = std::ranges::upper_bound(ledger.calls, stamp.order, {},
                                              [](const Call& call) { return call.asked.order; });
  return after == ledger.calls.begin() ? nullptr : &*std::prev(after);
}

std::string subject_of(const Call& call, const Reference& reference) {
  return reference.name_of(call.command.empty() ? call.operation->name : Reference::commands,
                           call.subject());
}

}  // namespace misfire
