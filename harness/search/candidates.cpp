#include "harness/search/candidates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/faults/plan.hpp"
#include "harness/judge/sources.hpp"
#include "harness/sim/link.hpp"

namespace misfire {
namespace {

struct Address {
  std::size_t call = 0;
  Fault fault;  // With `on`, `match` and `nth` set.
  Standing standing = Standing::first;
};

// Where an operation has several subjects, each address names its own: the command, the path or
// container, or both. It then survives changes to the client, and to the order of concurrent
// requests.
std::vector<Address> name_addresses(const Ledger& run, const Reference& reference) {
  using ClientUnderTest = std::pair<std::string, std::string>;
  std::vector<ClientUnderTest> subjects;
  subjects.reserve(run.calls.size());
  std::map<std::string_view, std::set<ClientUnderTest>> by_operation;
  for (const auto& call : run.calls) {
    subjects.emplace_back(reference.glob_of(Reference::commands, call.command),
                          reference.glob_of(call.operation->name, call.target));
    by_operation[call.operation->name].insert(subjects.back());
  }
  std::vector<Address> all;
  all.reserve(run.calls.size());
  for (const auto& call : run.calls) {
    const auto& [command, target] = subjects[all.size()];
    const auto& others = by_operation[call.operation->name];
    auto& fault =
        all.emplace_back(Address{all.size(), {.on = std::string(call.operation->name)}}).fault;
    if (others.size() == 1) continue;
    const bool by_command =
        !command.empty() &&
        (target.empty() || std::ranges::count(others, command, &ClientUnderTest::first) == 1);
    const bool by_target =
        command.empty() || std::ranges::count(others, target, &ClientUnderTest::second) == 1;
    fault.match = by_command ? command : by_target ? target : fmt::format("{}@{}", command, target);
  }
  return all;
}

std::vector<Address> addresses_in(const Ledger& run, const Reference& reference,
                                  const std::vector<Standing>& standings) {
  auto addresses = name_addresses(run, reference);
  for (auto& address : addresses) address.standing = standings[address.call];
  std::erase_if(addresses,
                [](const Address& one) { return one.standing == Standing::passed_over; });
  for (auto& address : addresses) {
    address.fault.nth = static_cast<int>(
        std::count_if(run.calls.begin(), run.calls.begin() + static_cast<long>(address.call) + 1,
                      [&](const Call& call) { return misfire::addresses(address.fault, call); }));
  }
  return addresses;
}

// The first start of the call's command since the call.
const Execution* command_of(const Call& call, const Ledger& run) {
  const auto& all = run.executions;
  const auto since = std::ranges::upper_bound(
      all, call.asked.order, {}, [](const Execution& one) { return one.started.order; });
  const auto found = std::ranges::find(since, all.end(), call.work(), &Execution::command);
  return found == all.end() ? nullptr : &*found;
}

// Another order can matter only to requests that reach the same guest, thing or code.
bool has_a_rival(const Call& call, const Ledger& run) {
  const auto* end = run.calls.data() + run.calls.size();
  for (const auto* other = &call + 1;
       other != end && other->asked.at - call.asked.at <= longest_turn_delay; ++other) {
    if (waited_its_turn(call.asked.at, other->asked.at) &&
        (other->operation == call.operation || other->target == call.target ||
         (other->traits & call.traits & trait::starts_command) != 0))
      return true;
  }
  return false;
}

Target target_of(const Call& call, const Ledger& run) {
  Target target{call, command_of(call, run)};
  target.has_a_rival = has_a_rival(call, run);
  for (const auto& program : run.programs) {
    if (&run[program.execution] != target.execution) continue;
    target.does_work |= program.side_effects;
    target.runs_a_repeatable |=
        !program.side_effects && (!program.rule.empty() || program.effects == Effects::none);
  }
  return target;
}

std::vector<Variant> variants_of(const FaultKind& kind, const Target& target,
                                 const FaultChoice& choice) {
  auto variants = kind.variants(target);
  if (choice.more_statuses.empty() || kind.parameter("status") == nullptr) return variants;
  for (const auto& plain : kind.variants(target)) {
    if (plain.with.contains("status")) continue;
    for (const int status : choice.more_statuses) {
      const auto* range = kind.parameter("status");
      if (status < range->least || status > range->most || Value(status) == range->fallback)
        continue;
      variants.push_back(plain);
      variants.back().with["status"] = status;
    }
  }
  return variants;
}

bool wanted(const FaultKind& kind, const Variant& variant, const FaultChoice& choice,
            std::set<std::string>& left_out) {
  const bool named = std::ranges::find(choice.kinds, kind.name) != choice.kinds.end();
  if (!choice.kinds.empty() && !named) return false;
  if (variant.endless && choice.real_clock && !named) return false;
  if (kind.endless && choice.real_clock && !named) {
    left_out.insert(std::string(kind.name) + ", which needs --clock simulated");
    return false;
  }
  if (choice.all || variant.fairness == Fairness::fair) return true;
  if (variant.fairness == Fairness::rare && named) return true;
  left_out.emplace(unfair_faults);
  return false;
}

// What a request is for. One that is for neither sets things up or clears them away.
struct Purpose {
  bool starts = false;  // A command, or anything else that must not happen twice.
  bool reads = false;   // Data, which may reach the answer.
  bool is_central = false;
  bool removes = false;

  bool gets(const FaultKind& kind) const {
    return (starts && kind.on_every_start) || (reads && kind.on_every_read);
  }
};

std::vector<Purpose> purposes_in(const Ledger& run) {
  std::vector<Purpose> purposes;
  purposes.reserve(run.calls.size());
  for (const auto& call : run.calls) {
    const bool starts_command = (call.traits & trait::starts_command) != 0;
    purposes.push_back({starts_command, false, starts_command || call.shape.streamed});
  }
  for (const auto& reading : run.readings) {
    if (holds_data(reading))
      purposes[reading.call].reads = purposes[reading.call].is_central = true;
  }
  const auto note_start = [&](const Stamp& stamp) {
    if (const auto* call = last_call_before(stamp, run))
      purposes[call - run.calls.data()].starts = true;
  };
  for (const auto& resource : run.resources) {
    if (!resource.seeded) note_start(resource.created);
    if (const auto* call = resource.removed ? last_call_before(*resource.removed, run) : nullptr)
      purposes[call - run.calls.data()].removes = true;
  }
  for (const auto& change : run.file_changes) {
    if (!change.execution) note_start(change.stamp);
  }
  return purposes;
}

// Most mistakes show under any fault of one kind, or under any fault at one request. So each class
// of request gets a transient fault, each kind gets a turn, and each class gets a fault that stays,
// before any gets more. Then the central requests get all of theirs. The last requests of each
// class follow the first in the same way, and those between come at the end.
void put_breadth_first(std::vector<Candidate>& candidates, const std::vector<Purpose>& purposes) {
  std::map<std::size_t, std::size_t> lead_families;  // By call.
  for (const auto& candidate : candidates) {
    if (candidate.fault.times == always) lead_families.emplace(candidate.call, candidate.family);
  }
  std::set<std::string> kinds;
  std::multimap<std::pair<Standing, int>, Candidate> rounds;
  for (auto& candidate : candidates) {
    const auto lead = lead_families.find(candidate.call);
    const bool leads = lead != lead_families.end() && lead->second == candidate.family;
    const bool stays = candidate.fault.times == always;
    const bool new_kind =
        candidate.standing == Standing::first && kinds.insert(candidate.fault.fault).second;
    const int round = leads ? 0 : purposes[candidate.call].is_central ? 3 : 5;
    const std::pair turn(candidate.standing, !stays  ? (new_kind && !leads ? 1 : round)
                                             : leads ? 2
                                                     : round + 1);
    rounds.emplace(turn, std::move(candidate));
  }
  candidates.clear();
  for (auto& [round, candidate] : rounds) {
    candidate.position = candidates.size();
    candidates.push_back(std::move(candidate));
  }
}

}  // namespace

FaultChoice choose_faults(const std::vector<std::string>& names) {
  FaultChoice choice;
  for (const auto& name : names) {
    if (name == "all") {
      choice.all = true;
    } else if (find_fault_kind(name) != nullptr) {
      choice.kinds.push_back(name);
    } else {
      throw InputError(unknown_name("fault", name, fault_names()));
    }
  }
  return choice;
}

Candidates candidates_in(const Ledger& run, const RequestClasses& classes,
                         const FaultChoice& choice, std::optional<std::size_t> after_fault) {
  Candidates found;
  std::uint64_t after = 0;
  if (after_fault) {
    const auto firing = std::ranges::find(run.firings, *after_fault, &Firing::fault);
    if (firing == run.firings.end()) return found;
    after = firing->stamp.order;
  }
  const auto addresses = addresses_in(
      run, classes.reference(), classes.standings_in(run, choice.grouping, after, found.left_out));

  std::vector<Target> targets;
  targets.reserve(addresses.size());
  const auto purposes = purposes_in(run);
  for (const auto& address : addresses) {
    auto& target = targets.emplace_back(target_of(run.calls[address.call], run));
    target.has_an_effect = purposes[address.call].starts || purposes[address.call].removes;
    target.is_started_again = choice.is_started_again;
  }

  // Each kind's first variant is the likeliest; so are the central requests, and a transient fault
  // is likelier than one that stays.
  std::multimap<std::tuple<bool, std::size_t, bool>, Candidate> ranked;
  for (const auto& kind : fault_kinds()) {
    for (const auto& address : addresses) {
      const auto& call = run.calls[address.call];
      const bool central = purposes[address.call].is_central;
      const bool is_between = address.standing == Standing::between;
      if (is_between && !purposes[address.call].gets(kind) && choice.kinds.empty()) continue;
      std::size_t position = 0;
      for (auto& variant : variants_of(kind, targets[&address - addresses.data()], choice)) {
        Candidate candidate{address.fault, variant.fairness, address.call, ranked.size()};
        candidate.fault.fault = kind.name;
        candidate.fault.with = std::move(variant.with);
        if ((needs_of(candidate.fault) & ~call.traits) != 0) continue;

        if (!wanted(kind, variant, choice, found.left_out)) continue;
        candidate.leads = position == 0;
        candidate.standing = address.standing;
        ranked.emplace(std::tuple(false, position++, !central), candidate);
        if (is_between) break;
        if (!variant.persistently_too) continue;
        candidate.fault.times = always;
        ranked.emplace(std::tuple(true, 0, !central), std::move(candidate));
      }
    }
  }
  for (auto& [rank, candidate] : ranked) found.list.push_back(std::move(candidate));
  put_breadth_first(found.list, purposes);
  return found;
}

std::vector<Plan> telling_faults_in(const Ledger& run) {
  const auto purposes = purposes_in(run);
  std::vector<Plan> faults(run.calls.size());
  for (std::size_t i = 0; i < faults.size(); ++i) {
    const auto& call = run.calls[i];
    for (const auto& kind : fault_kinds()) {
      if (!purposes[i].gets(kind) || kind.destructive || (kind.needs & ~call.traits) != 0) continue;
      const auto variants = kind.variants(target_of(call, run));
      const auto fair = std::ranges::find(variants, Fairness::fair, &Variant::fairness);
      if (fair == variants.end()) continue;
      faults[i].push_back({.on = std::string(call.operation->name),
                           .fault = std::string(kind.name),
                           .with = fair->with});
    }
  }
  return faults;
}

}  // namespace misfire
