#include <fmt/format.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/faults/plan.hpp"
#include "harness/judge/invariant.hpp"

namespace misfire::checks {
namespace {

bool was_stopped(const Ledger& run) {
  return std::ranges::any_of(run.plan,
                             [](const Fault& one) { return kind_of(one).stops_the_client; });
}

bool is_a_delete(const Call& call) {
  return call.request_line.starts_with("DELETE ");
}

bool can_remove(const Call& call) {
  return is_a_delete(call) || (call.operation->traits & trait::removes) != 0;
}

struct Leftover {
  std::string kind;
  std::string name;
  Stamp made;
};

bool names(const Call& call, const Resource& resource) {
  return contains_whole(concat({call.request_line, " ", call.query, " ", call.request_body}),
                        resource.name);
}

// Whether the fault-free run asks for one of that very name, and leaves none.
bool is_named_and_removed(const Resource& resource, const Ledger& fault_free) {
  const auto namesake = std::find_if(
      fault_free.resources.rbegin(), fault_free.resources.rend(),
      [&](const Resource& one) { return one.kind == resource.kind && one.name == resource.name; });
  if (namesake == fault_free.resources.rend() || namesake->seeded || !namesake->removed)
    return false;
  const auto* maker = last_call_before(namesake->created, fault_free);
  return maker != nullptr && names(*maker, resource);
}

std::optional<Leftover> leftover_resource(const Evidence& evidence) {
  for (const auto& resource : evidence.run.resources) {
    if (!resource.removed && is_named_and_removed(resource, evidence.fault_free))
      return Leftover{resource.kind, resource.name, resource.created};
  }
  // Any other has a name that may differ from run to run, so those are counted.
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

// The operation with which the fault-free run removes the one of that name, or else everything of
// that kind that it makes. Null if it keeps one, or if one goes by itself or along with something
// else.
const Operation* remover_of(const Resource& left, const Ledger& fault_free) {
  const bool is_named = is_named_and_removed(left, fault_free);
  const Operation* remover = nullptr;
  for (const auto& resource : fault_free.resources) {
    if (resource.seeded || resource.kind != left.kind || (is_named && resource.name != left.name))
      continue;
    const auto* call = resource.removed ? last_call_before(*resource.removed, fault_free) : nullptr;
    if (call == nullptr || !can_remove(*call) ||
        (call->answered && call->answered->at < resource.removed->at))
      return nullptr;
    remover = call->operation;
  }
  return remover;
}

bool makes(const Operation& operation, const std::string& kind, const Ledger& fault_free) {
  return std::ranges::any_of(fault_free.resources, [&](const Resource& one) {
    const auto* maker = one.seeded ? nullptr : last_call_before(one.created, fault_free);
    return one.kind == kind && maker != nullptr && maker->operation == &operation;
  });
}

// Whether the call may have been meant to remove something that `remover` removes with no fault.
bool may_ask_to_remove(const Call& call, const Operation& remover, const Ledger& run) {
  // Where the fault-free run needs a delete, a stop is not enough.
  const bool a_stop_will_do = (remover.traits & trait::removes) != 0;
  if (!(a_stop_will_do ? can_remove(call) : is_a_delete(call))) return false;
  if (call.damaged) return true;  // The clean-up broke down there.
  const auto was_its_work = [&](const Resource& other) {
    return other.removed && last_call_before(*other.removed, run) == &call;
  };
  return (a_stop_will_do || call.operation == &remover) &&
         std::ranges::none_of(run.resources, was_its_work);
}

// It may have, even before the client came to the request that removes.
bool fault_hit_the_clean_up(const Evidence& evidence, const Call* maker, const Operation* remover) {
  const auto& baseline = evidence.fault_free.calls;
  const auto last_work = std::find_if(
      std::make_reverse_iterator(std::ranges::find(baseline, remover, &Call::operation)),
      baseline.rend(), [](const Call& call) {
        return (call.traits & (trait::starts_command | trait::output | trait::reads_data |
                               trait::input | trait::exit_code)) != 0;
      });
  const auto& run = evidence.run;
  const auto* hit = last_call_before(run.firings.front().stamp, run);
  return hit != nullptr && hit != maker && hit - run.calls.data() + 1 > baseline.rend() - last_work;
}

// A client cannot be blamed for what it had no way to remove, or tried to.
void check_after_a_failure(const Evidence& evidence, Judgement& judgement) {
  const auto& run = evidence.run;
  // A restart breaks idle connections too, and a request that is written to one never arrives.
  const auto may_stop_a_removal = [](const Fault& fault) {
    return fault.times == always || kind_of(fault).name == "restart";
  };
  if (run.firings.empty() || std::ranges::any_of(run.plan, may_stop_a_removal) ||
      run.calls.empty() || std::ranges::any_of(run.connects, &ConnectAttempt::refused))
    return;
  for (const auto& resource : run.resources) {
    const auto* remover =
        resource.removed || resource.seeded ? nullptr : remover_of(resource, evidence.fault_free);
    const auto* maker = last_call_before(resource.created, run);
    if (remover == nullptr || maker == nullptr ||
        fault_hit_the_clean_up(evidence, maker, remover) ||
        std::any_of(maker, run.calls.data() + run.calls.size(),
                    [&](const Call& call) { return may_ask_to_remove(call, *remover, run); }))
      continue;
    // A reply that a fault only delayed may have come after the client stopped waiting.
    const bool saw_it_made = maker->intact() && !maker->failed() &&
                             std::ranges::none_of(run.firings, [&](const Firing& firing) {
                               return firing.call && &run.calls[*firing.call] == maker;
                             });
    const bool chose_its_name =
        names(*maker, resource) && makes(*maker->operation, resource.kind, evidence.fault_free);
    if (!saw_it_made && (!chose_its_name || was_stopped(run))) continue;
    judgement.violations.push_back(
        {fmt::format("the client failed, and never asked to remove {} that it had made: {}",
                     with_article(resource.kind), printable(resource.name, 80)),
         saw_it_made
             ? "Clean up on the way to a failure too, and arrange that as soon as the name is "
               "known."
             : "A create that seemed to fail may have worked. The client chose the name, so "
               "arrange the clean-up before it sends the request.",
         {},
         resource.created,
         "left behind",
         resource.kind});
    // One that was told that its create failed may rather not remove a name that others could use.
    const auto last_try =
        std::ranges::find(run.calls.rbegin(), run.calls.rend(), maker->operation, &Call::operation);
    judgement.violations.back().is_a_note =
        was_stopped(run) || (!saw_it_made && last_try->status >= 400);
    return;
  }
}

// The client stopped waiting for a command that was doing fine, and that runs on.
void note_abandoned_command(const Evidence& evidence, Judgement& judgement) {
  const auto& run = evidence.run;
  if (was_stopped(run)) return;  // It did not choose to give up.
  for (const auto& starts : evidence.programs) {
    if (starts.run.empty() || starts.run.back().end || !starts.example().has_side_effects() ||
        starts.fault_free.empty() || !starts.fault_free.front().exit_reported)
      continue;
    const auto& start = starts.run.back();
    const auto* call = last_call_before(start.line->started, run);
    if (call == nullptr || call->damaged || call->delivered) continue;
    judgement.violations.push_back(
        {fmt::format("the client gave up on {}, and left it running",
                     printable(start.command(), 80)),
         "Giving up on a command does not stop it. Kill it, or give it a time limit where it runs.",
         {},
         start.line->started,
         "left running",
         evidence.reference.name_of(Reference::commands, start.command())});
    judgement.violations.back().is_a_note = true;
    return;
  }
}

// With no fault there is nothing to compare with, but equal requests should have equal ends.
void note_odd_one_out(const Ledger& run, Judgement& judgement) {
  for (const auto& left : run.resources) {
    const auto* maker = left.removed || left.seeded ? nullptr : last_call_before(left.created, run);
    const auto is_its_like = [&](const Resource& other) {
      const auto* others =
          other.removed && !other.seeded ? last_call_before(other.created, run) : nullptr;
      // Two that exist at once, and whose names differ only after their last hyphen.
      return others != nullptr && others->operation == maker->operation &&
             other.kind == left.kind && other.removed->order > left.created.order &&
             other.name.substr(0, other.name.rfind('-')) ==
                 left.name.substr(0, left.name.rfind('-'));
    };
    if (maker == nullptr || std::ranges::none_of(run.resources, is_its_like)) continue;
    judgement.violations.push_back(
        {fmt::format("with no fault, the client leaves {} behind and removes another like it: {}",
                     with_article(left.kind), printable(left.name, 80)),
         "Two callers may each have made one, and only one was remembered. Hold a lock from the "
         "check until the name is stored.",
         {},
         left.created,
         "left behind",
         left.kind + " with no fault"});
    judgement.violations.back().is_a_note = true;
    return;
  }
}

}  // namespace

void no_leak(const Evidence& evidence, Judgement& judgement) {
  if (evidence.run.ending != Ending::finished) return;
  if (!evidence.claims_full_success()) {
    check_after_a_failure(evidence, judgement);
    return note_abandoned_command(evidence, judgement);
  }
  if (evidence.run.plan.empty()) note_odd_one_out(evidence.run, judgement);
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
  const bool clean_up_failed = last != nullptr && can_remove(*last);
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
