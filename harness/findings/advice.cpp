#include "harness/findings/advice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "harness/base/strings.hpp"
#include "harness/faults/plan.hpp"
#include "harness/findings/site.hpp"
#include "harness/history/frames.hpp"

namespace misfire {
namespace {

std::string who_retried(const Blame& blame) {
  const auto* first = blame.request.stack();
  const auto* retry = blame.retry.stack();
  if (first != nullptr && retry != nullptr && !retry->command_line.empty() &&
      first->program == retry->program)
    return fmt::format("{} tried again by itself. ", printable(program_of(*retry)));
  const auto* library = library_that_retried(blame);
  if (library == nullptr) return "";
  const std::filesystem::path file = library->file;
  return fmt::format("The retry is a library's: {} in {}. ", printable(library->function),
                     printable((file.parent_path().filename() / file.filename()).string()));
}

std::string for_a_duplicate(const Blame& blame, const Ledger& run) {
  if (run.firings.empty()) return "";
  const auto& firing = run.firings.back();
  const auto& kind = kind_of(run.plan[firing.fault]);
  const auto* hit = attempt_hit_by(firing, run).call;
  const bool hit_a_later_step = hit != nullptr && blame.request.call != nullptr &&
                                hit > blame.request.call &&
                                (hit->traits & trait::starts_command) == 0;
  if ((kind.needs & trait::lookup) != 0)
    return "The look-up came before the first attempt could be seen. Look again after a pause, or "
           "give the command a name that the server accepts only once.";
  if (kind.fault_class == FaultClass::exit)
    return "The command ran, and only its exit code was lost or late. That is no reason to run it "
           "again: ask for the result, or fail.";
  if (hit_a_later_step && run.plan.size() > 1)
    return fmt::format(
        "The client asked with {}, and took a failed answer to mean that the command had not run. "
        "Send it again only after a clear no.",
        hit->operation->name);
  if (hit_a_later_step)
    return fmt::format(
        "The command had started, and it was {} that failed afterwards. Repeat only that request.",
        hit->operation->name);
  switch (kind.fault_class) {
    case FaultClass::delay:
      return "The first attempt was only slow, and giving up on it does not stop its command. Wait "
             "for it, or look it up before sending it again.";
    case FaultClass::error:
      return "An error can come after the request took effect. Look the command up before sending "
             "it again.";
    case FaultClass::partial:
      return "The command had started when its reply broke off. Fetch its result, and do not run "
             "it again.";
    case FaultClass::outage:
      return "The command had started before the server went away. Look it up before sending it "
             "again.";
    default:
      return "";
  }
}

std::string for_a_failure_that_was_passed_over(const Blame& blame) {
  const auto* stack = blame.request.stack();
  const bool program_failed =
      stack != nullptr && !stack->command_line.empty() && stack->exit_code.value_or(0) != 0;
  if (program_failed) {
    return fmt::format(
        "{} exited with {}, and the client still claimed success. Check that exit status, and fail "
        "if trying again does not help.",
        printable(program_of(*stack)), *stack->exit_code);
  }
  if (blame.failures < 2 || (stack != nullptr && !stack->command_line.empty())) return "";
  return fmt::format(
      "The request failed {} times, and the client then went on as if it had worked. Fail when the "
      "last attempt fails.",
      blame.failures);
}

std::string advice_on(const Violation& violation, const Blame& blame, const Ledger& run) {
  const auto* stack = blame.request.stack();
  const auto* last = run.plan.empty() ? nullptr : &kind_of(run.plan.back());
  if (run.second_start && violation.invariant != "bounded_time" &&
      violation.invariant != "polite_retry")
    return "The client was started again, and did not know what its first start had done. Record "
           "that a step is beginning before you take it, and look up or refuse one that has no "
           "end.";
  const bool claimed_success = std::ranges::all_of(run.claims, &Claim::ok);
  if (last != nullptr && last->stops_the_client && violation.invariant != "bounded_time") {
    if (!claimed_success) return "The signal ended the client first. Catch it, and clean up.";
    return "The client caught the signal, and went on as if nothing had happened. After a signal, "
           "clean up and exit with an error, or else finish the work.";
  }
  if (last != nullptr && last->harmless && last->fault_class == FaultClass::delay)
    return "No request failed: two were only served in the other order. Hold a lock from a check "
           "until what depends on it is done, and match each reply to its own request.";
  if (blame.mistake == mistake::blind_retry)
    return violation.invariant == "at_most_once" ? for_a_duplicate(blame, run)
                                                 : "This follows from running a command twice.";
  if (blame.mistake == mistake::race)
    return "No request failed: something only took longer than usual, and the client went on "
           "without it. Wait until it has ended, and not for a fixed time.";
  if (blame.mistake == mistake::missed_end)
    return "No request is open any more, so nothing will end this wait. Handle the stream's end "
           "and its errors, and give the wait a deadline.";
  if (blame.mistake == mistake::no_deadline && stack != nullptr && !stack->command_line.empty())
    return fmt::format("{} waits for ever for a reply. Run each such program with a time limit.",
                       printable(program_of(*stack)));
  if (blame.mistake == mistake::gives_up && blame.failures > 1)
    return fmt::format(
        "The client gave up after {} attempts, before the fault had cleared. Wait longer between "
        "them.",
        blame.failures);
  if (claimed_success &&
      (blame.mistake == mistake::unchecked_result || blame.mistake == mistake::leak))
    return for_a_failure_that_was_passed_over(blame);
  return "";
}

}  // namespace

void fit_advice(Violation& violation, const Blame& blame, const Ledger& run) {
  if (const auto advice = advice_on(violation, blame, run); !advice.empty())
    violation.advice.replace(0, violation.advice.find('\n'), advice);
  violation.advice.insert(0, who_retried(blame));
}

}  // namespace misfire
