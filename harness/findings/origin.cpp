#include "harness/findings/origin.hpp"

#include <algorithm>
#include <functional>

#include "harness/base/strings.hpp"
#include "harness/faults/plan.hpp"
#include "harness/history/frames.hpp"

namespace misfire {
namespace {

Origin origin_of(const Call& call, const Reference& reference) {
  Origin origin;
  origin.subject = reference.glob_of(
      call.command.empty() ? call.operation->name : Reference::commands, call.subject());
  if (origin.subject.find_first_not_of('*') == std::string::npos) origin.subject.clear();
  if (!call.stack) return origin;
  const auto frames = users_frames(*call.stack);
  for (const auto& frame : frames) origin.functions.push_back(function_of(frame));
  origin.functions.erase(std::unique(origin.functions.begin(), origin.functions.end()),
                         origin.functions.end());
  SecretList secrets;
  note_text(frames.front().code, secrets);
  origin.code = reference.secrets().with(std::move(secrets)).hide(frames.front().code);
  origin.program = reference.secrets().hide(program_of(*call.stack));
  return origin;
}

// How far a request is like the one that was saved.
struct Likeness {
  Likeness(const Origin& saved, const Call& request, const Reference& reference) : call(&request) {
    const auto origin = origin_of(request, reference);
    place = origin.functions == saved.functions;
    code = origin.code == saved.code;
    program = origin.program == saved.program;
    subject = saved.subject.empty() || glob_matches(saved.subject, request.subject());
  }
  bool is_the_same() const { return place && code && program && subject; }

  const Call* call;
  bool place;
  bool code;
  bool program;
  bool subject;
};

std::vector<Likeness> likenesses(const Origin& saved, const std::string& operation,
                                 const Ledger& run, const Reference& reference) {
  std::vector<Likeness> all;
  for (const auto& call : run.calls) {
    if (call.operation->name == operation) all.emplace_back(saved, call, reference);
  }
  return all;
}

bool come_from_one_place(const std::vector<Likeness>& requests) {
  const auto path = [](const Likeness& one) {
    return one.call->stack ? path_of(*one.call->stack) : "";
  };
  return std::ranges::all_of(
      requests, [&](const Likeness& one) { return path(one) == path(requests.front()); });
}

}  // namespace

Origins origins_in(const Ledger& run, const Reference& reference, std::size_t first) {
  Origins origins(run.plan.size());
  for (auto i = first; i < run.plan.size(); ++i) {
    const auto& fault = run.plan[i];
    const auto firing = std::ranges::find(run.firings, i, &Firing::fault);
    // It will be aimed in a run without the later faults, so none of those may have come first.
    if (firing == run.firings.end() || is_timed(fault) ||
        std::any_of(run.firings.begin(), firing,
                    [&](const Firing& other) { return other.fault > i; }))
      continue;
    // A refused connection carries no request. The fault-free run shows which it would have.
    const auto* shown_in = firing->call                    ? &run
                           : firing == run.firings.begin() ? reference.control(Control::stacks)
                                                           : nullptr;
    const auto* call = shown_in == nullptr ? nullptr : first_target(fault, *shown_in);
    if (call == nullptr || !call->stack) continue;
    auto& origin = origins[i].emplace(origin_of(*call, reference));
    origin.nth = static_cast<int>(std::ranges::count_if(
        likenesses(origin, fault.on, *shown_in, reference),
        [&](const Likeness& one) { return one.call <= call && one.is_the_same(); }));
  }
  return origins;
}

void aim_by_program(Fault& fault, const Reference& reference) {
  const auto& run = reference.fault_free();
  const auto is_addressed = [&](const Call& call) { return addresses(fault, call); };
  if (fault.match.empty() || std::ranges::any_of(run.calls, is_addressed)) return;
  std::set<std::string_view> lines;
  for (const auto& program : run.programs) {
    if (glob_matches(fault.match, program.command)) lines.insert(run[program.execution].command);
  }
  int seen = 0;
  for (const auto& call : run.calls) {
    if (call.operation->name != fault.on || !lines.contains(call.command) || ++seen < fault.nth)
      continue;
    fault.match = reference.glob_of(Reference::commands, call.command);
    fault.nth = static_cast<int>(std::count_if(run.calls.data(), &call + 1, is_addressed));
    return;
  }
}

Aim aim(Fault& fault, const Origin& origin, const Ledger& dry_run, const Reference& reference) {
  struct Step {
    std::function<bool(const Likeness&)> fits;
    bool is_sure;
  };
  const bool says_what = !origin.subject.empty() || !origin.program.empty();
  const std::vector<Step> steps{
      {&Likeness::is_the_same, true},
      // The line was edited.
      {[](auto& one) { return one.place && one.program && one.subject; }, true},
      // The code was moved, or this is another client.
      {[&](auto& one) { return says_what && one.subject && one.program; }, true},
      {[&](auto& one) { return !origin.subject.empty() && one.subject; }, true},
      // The command was reworded, or a function was renamed.
      {[](auto& one) { return one.place && one.code; }, false},
      {[](auto& one) { return one.code && one.program && one.subject; }, false},
      {[](auto& one) { return one.place && one.program; }, false},
  };
  const auto all = likenesses(origin, fault.on, dry_run, reference);
  for (const auto& step : steps) {
    auto fitting = all;
    std::erase_if(fitting, std::not_fn(step.fits));
    if (std::ssize(fitting) < origin.nth) continue;
    const auto* call = fitting[origin.nth - 1].call;
    if (!addresses(fault, *call)) fault.match = origin_of(*call, reference).subject;
    fault.nth =
        static_cast<int>(std::count_if(dry_run.calls.data(), call + 1,
                                       [&](const Call& other) { return addresses(fault, other); }));
    // A function may make several requests that nothing but their lines tell apart.
    const bool is_named = says_what || fitting.front().code;
    const bool is_sure =
        &step == steps.data() || (step.is_sure && is_named && come_from_one_place(fitting));
    return is_sure ? Aim::found : Aim::similar;
  }
  return Aim::lost;
}

}  // namespace misfire
