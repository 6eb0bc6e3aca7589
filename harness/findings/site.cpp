#include "harness/findings/site.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/faults/plan.hpp"
#include "harness/history/frames.hpp"

namespace misfire {
namespace {

using Frames = std::vector<StackFrame>;

bool is_in(const StackFrame& frame, const Frames& frames) {
  return frame.activation != 0 &&
         std::ranges::count(frames, frame.activation, &StackFrame::activation) > 0;
}

// The index in `retry` of the deepest call of a function that made both attempts.
std::size_t deepest_shared(const Frames& first, const Frames& retry) {
  for (std::size_t i = 0; i < retry.size(); ++i) {
    if (is_in(retry[i], first)) return i;
  }
  // The runtime does not name its calls. So it is where the two stacks part, if they do.
  std::size_t shared = 0;
  for (auto one = first.size(), other = retry.size(); one-- > 0 && other-- > 0;) {
    if (function_of(first[one]) != function_of(retry[other])) break;
    shared = other;
    if (first[one].line != retry[other].line) break;
  }
  return shared;
}

Stack for_a_report(const Stack& stack, SecretList& secrets) {
  Stack shown{users_frames(stack), stack.command_line};
  for (auto& frame : shown.frames) {
    frame.activation = 0;
    note_text(frame.code, secrets);
  }
  note_arguments(shown.command_line, secrets);
  if (!shown.command_line.empty())
    shown.command_line[0].erase(0, shown.command_line[0].rfind('/') + 1);
  return shown;
}

bool is_first_target(const Attempt& attempt, const Ledger& run) {
  return !run.firings.empty() && attempt == attempt_hit_by(run.firings.front(), run);
}

}  // namespace

const Stack* stack_of_first_target(const Ledger& run, const Reference& reference) {
  const auto* fault_free = run.firings.empty() ? nullptr : reference.control(Control::stacks);
  const auto* call = fault_free == nullptr
                         ? nullptr
                         : first_target(run.plan[run.firings.front().fault], *fault_free);
  return call == nullptr ? nullptr : call->stack.get();
}

bool locate(Finding& finding, const Blame& blame, const Ledger& run, const Reference& reference) {
  const auto* request = blame.request.stack();
  if (request == nullptr && is_first_target(blame.request, run))
    request = stack_of_first_target(run, reference);
  const auto* retry = blame.retry.stack();
  if (request == nullptr) request = std::exchange(retry, nullptr);
  if (request == nullptr) return false;
  finding.request = for_a_report(*request, finding.secrets);
  finding.retry = retry == nullptr ? Stack{} : for_a_report(*retry, finding.secrets);
  const auto& frames = retry == nullptr ? finding.request.frames : finding.retry.frames;
  const auto index =
      retry == nullptr ? 0 : deepest_shared(users_frames(*request), users_frames(*retry));
  const auto& site = finding.site.emplace(frames[index]);
  const auto caller = std::find_if(
      frames.begin() + static_cast<long>(index), frames.end(), [&](const StackFrame& frame) {
        return blame.mistake == mistake::no_deadline || function_of(frame) != function_of(site);
      });
  for (auto occurrence : std::exchange(finding.occurrences, {})) {
    occurrence.caller = caller == frames.end() ? "" : function_of(*caller);
    occurrence.line = line_of(site);
    finding.occurrences.insert(std::move(occurrence));
  }
  return !blame.retry || retry != nullptr;
}

std::string location_key(const Trial& trial, const Violation& violation,
                         const Reference& reference) {
  if (reference.control(Control::stacks) == nullptr) return "";
  const auto& run = trial.ledger;
  const auto blame = blame_for(trial, violation, reference);
  if (const auto* maker = blame.request.call;
      blame.mistake == mistake::no_clean_up && maker != nullptr)
    return fmt::format("{} {}", blame.mistake, maker - run.calls.data());
  const auto* stack = stack_of_first_target(run, reference);
  auto key = fmt::format("{} {}", blame.mistake, stack == nullptr ? "" : path_of(*stack));
  for (std::size_t i = 0; i < run.plan.size(); ++i) {
    const auto& fault = run.plan[i];
    key += fmt::format("\n{} {}", fault.on, to_string(kind_of(fault).fault_class));
    if (stack == nullptr || i != run.firings.front().fault)
      key += fmt::format(" {} {}", fault.match, fault.nth);
  }
  if (is_first_target(blame.request, run)) return key;
  const auto* call = blame.request.call;
  if (call == nullptr) return key + "\nrefused";
  const auto* hit = run.firings.empty() ? nullptr : attempt_hit_by(run.firings.front(), run).call;
  const bool is_its_subject = hit != nullptr && hit->subject() == call->subject();
  return fmt::format("{}\n{} {}", key, call->operation->name,
                     is_its_subject ? "" : subject_of(*call, reference));
}

const StackFrame* library_that_retried(const Blame& blame) {
  const auto* first = blame.request.stack();
  const auto* retry = blame.retry.stack();
  if (first == nullptr || retry == nullptr) return nullptr;
  const auto shared = [&](const StackFrame& frame) { return is_in(frame, first->frames); };
  const auto deepest = std::ranges::find_if(retry->frames, shared);
  const auto caller =
      std::find_if(deepest, retry->frames.end(), std::mem_fn(&StackFrame::is_users));
  // A pool's worker is shared too, but only runs what it is given.
  const bool is_library = caller != retry->frames.end() && caller != deepest && shared(*caller) &&
                          caller->only_started == deepest->only_started;
  return is_library ? &*deepest : nullptr;
}

}  // namespace misfire
