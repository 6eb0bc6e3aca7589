#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "harness/base/strings.hpp"
#include "harness/faults/plan.hpp"
#include "harness/judge/failed_commands.hpp"
#include "harness/judge/invariant.hpp"
#include "harness/judge/local_files.hpp"

namespace misfire::checks {
namespace {

using Difference = AnswerDifference::Kind;

std::string what_is_wrong(const AnswerDifference& difference, const std::string& answer) {
  if (trim(answer).empty()) return "an empty answer; the fault-free run has one";
  if (difference.missing.empty() && difference.extra.empty()) return "its lines in another order";
  if (difference.extra.empty()) return counted(difference.missing.size(), "line") + " missing";
  if (difference.missing.empty()) return counted(difference.extra.size(), "line") + " too many";
  return "an answer that differs from the fault-free one";
}

std::string advice_for(const AnswerDifference& difference, const Ledger& run) {
  if (difference.repeats_data && !difference.unread)
    return "A read that starts again must drop or skip what the broken one delivered.";
  const auto* call = run.firings.empty() || !run.firings.back().call
                         ? nullptr
                         : &run.calls[*run.firings.back().call];
  if (!difference.unread) {
    return call != nullptr && call->intact()
               ? "All the data arrived. A read can end anywhere, even inside a character: buffer "
                 "until a whole unit is there."
               : "All the data reached the client in other replies, but the answer is not made "
                 "from all of it. Check what the client does with a reply that failed or broke "
                 "off.";
  }
  if (difference.unread->kind == Source::Kind::body && difference.missing.empty()) {
    return fmt::format("The server's state is not as in the fault-free run: {} differs.",
                       describe(*difference.unread));
  }
  const auto lost = fmt::format("The client never had all of {}. ", describe(*difference.unread));
  const auto fault_class =
      run.plan.empty() ? FaultClass::delay : kind_of(run.plan.back()).fault_class;
  if (fault_class == FaultClass::exit)
    return lost +
           "Output is whole only with a real exit code. After -1 or none, read it again or fail.";
  if (call != nullptr ? !call->damaged : fault_class != FaultClass::connection)
    return lost + "Do not take what there is so far for the result: wait for the end, or fail.";
  if (call == nullptr || call->status == 0 || call->status >= 400)
    return lost + "A request that failed is not an empty result: try again, or fail.";
  return lost +
         "A stream that stops has not always ended. Require its final record or exit code, or "
         "fail.";
}

// This only chooses advice, so it may go by how a line reads.
bool may_record_an_error(const AnswerDifference& difference, const Ledger& run) {
  return run.claims.size() == 1 && run.claims.front().call.empty() &&
         std::ranges::any_of(difference.extra, [](const std::string& line) {
           const auto text = lowercase(line);
           return contains(text, "error") || contains(text, "fail") || contains(text, "exception");
         });
}

void report(const Evidence& evidence, const AnswerDifference& difference,
            const std::string& message, const std::string& setting, Judgement& judgement,
            bool is_a_side_file = false) {
  auto details = describe(difference);
  const auto settle = "If this is not part of the answer, add: " + setting;
  if (difference.kind == Difference::moved) {
    judgement.warnings.push_back({"answer_not_compared",
                                  "an answer was not compared: it comes from something that was "
                                  "still changing, and that the "
                                  "client read whole"});
  } else if (difference.kind == Difference::unknown) {
    judgement.unknowns.push_back(
        {"needs_a_rule", fmt::format("under faults the answer has lines that may be data or the "
                                     "client's own words:\n{}\n{}",
                                     details.front(), settle)});
  } else if (difference.kind == Difference::wrong) {
    const auto& run = evidence.run;
    // Lines that are lost or changed are the answer, and ignoring them would hide the bug.
    const bool may_be_chatter =
        difference.missing.empty() && !difference.extra.empty() && !difference.repeats_data;
    Violation violation{
        message,
        advice_for(difference, run) + (may_be_chatter || is_a_side_file ? '\n' + settle : ""),
        std::move(details), run.ended, "claims success"};
    if (may_record_an_error(difference, run)) {
      violation.advice +=
          "\nIf it records each item's error and then exits 0, have it claim each item's result in "
          "the file that MISFIRE_REPORT names.";
    }
    for (const auto& loss : run.silent_losses) violation.details.push_back(loss);
    for (const auto& change : run.file_changes)
      violation.hidden = violation.hidden || was_replaced(run, change.guest);
    for (const auto& program : run.programs)
      violation.hidden = violation.hidden ||
                         (program.side_effects && program.end &&
                          program.end->cause == Cause::itself && was_replaced(run, program.guest));
    violation.hidden = violation.hidden || !run.silent_losses.empty();
    judgement.violations.push_back(std::move(violation));
  }
}

// A glob on an archive covers its members.
bool is_ignored(const std::string& path, const Rules& rules) {
  for (auto end = path.size(); end != 0 && end != std::string::npos;
       end = path.rfind('/', end - 1)) {
    if (rules.ignores_file(path.substr(0, end))) return true;
  }
  return false;
}

void check_local_files(const Evidence& evidence, Judgement& judgement) {
  const bool has_another_answer =
      evidence.fault_free.local_files.size() > 1 ||
      std::ranges::any_of(evidence.fault_free.claims,
                          [](const Claim& claim) { return !trim(claim.text).empty(); });
  const auto found_before = judgement.violations.size();
  for (const auto& [path, content] : evidence.fault_free.local_files) {
    const auto answer_of = answer_in_file(path);
    if (*answer_of(evidence.run) == content || is_ignored(path, evidence.rules)) continue;
    // One that only the first run writes is a cache.
    const auto* again = evidence.reference.control(Control::again);
    if (again == nullptr || !again->local_files.contains(path)) continue;
    const auto difference = compare_local_file(evidence, path);
    const auto message =
        evidence.run.local_files.contains(path)
            ? fmt::format("the client claimed success, and wrote {} with {}", printable(path),
                          what_is_wrong(difference, *answer_of(evidence.run)))
            : fmt::format("the client claimed success, but did not write {}", printable(path));
    report(evidence, difference, message, answer_setting_to_paste("ignore_files", glob_for(path)),
           judgement, has_another_answer);
    // The members of an archive would only say the same again.
    if (judgement.violations.size() > found_before && path.ends_with('/')) return;
  }
}

bool a_command_failed(const Evidence& evidence) {
  return std::ranges::any_of(evidence.programs, [](const Starts& starts) {
    return std::ranges::any_of(starts.run,
                               [&](const Start& start) { return failed_for_real(starts, start); });
  });
}

// Whether a check fails even if only the exit code is bad, and all of the output arrives. The code
// under test then hands that exit code on, and has hidden nothing.
bool checks_the_exit_code(const Evidence& evidence, std::size_t lost_exit) {
  const auto fails_a_check = [](const Ledger& run) {
    return std::ranges::count(run.claims, Claim::Kind::failed_check, &Claim::kind) > 0;
  };
  auto plan = evidence.run.plan;
  const auto lost = std::exchange(plan[lost_exit].fault, "fail_command");
  plan[lost_exit].with.clear();
  if (const auto failed = evidence.reference.rerun(plan, /*without_data=*/false);
      failed && a_command_failed({evidence.reference, *failed, evidence.rules}))
    return fails_a_check(*failed);
  plan[lost_exit].fault = lost;
  plan[lost_exit].with["keep_bytes"] = std::int64_t{INT32_MAX};
  const auto whole = evidence.reference.rerun(plan, /*without_data=*/false);
  return !whole || fails_a_check(*whole);
}

// Where work was really lost, the true result fails a check too. A lost exit code loses no work.
bool may_be_bad_news(const Evidence& evidence) {
  const auto& run = evidence.run;
  return std::ranges::any_of(run.firings, [&](const Firing& firing) {
    const auto& kind = kind_of(run.plan[firing.fault]);
    return kind.destructive &&
           (kind.fault_class != FaultClass::exit || a_command_failed(evidence) ||
            (kind.parameter("keep_bytes") != nullptr &&
             checks_the_exit_code(evidence, firing.fault)));
  });
}

// A check that the fault-free run never makes, in a run that left its way, is about an error.
bool is_about_a_result(const Evidence& evidence, const Claim& claim) {
  const auto pair = std::ranges::find(evidence.claims, &claim, &ClaimPair::run);
  return pair != evidence.claims.end()
             ? pair->fault_free->ok
             : std::ranges::none_of(evidence.claims, &ClaimPair::fell_short);
}

std::string advice_for_failed_check(const Ledger& run) {
  const auto* call = run.firings.empty() || !run.firings.back().call
                         ? nullptr
                         : &run.calls[*run.firings.back().call];
  if (call != nullptr && call->status >= 400)
    return "A request that failed is not a result: try again, or fail with an error.";
  if (call != nullptr && call->damaged && call->shape.streamed)
    return "A stream that stops has not always ended. Require its final record or exit code, or "
           "fail with an error.";
  return "The call returned as if it had worked. It must give the right result, or fail with an "
         "error.";
}

void report_failed_check(const Evidence& evidence, const Claim& claim, Judgement& judgement) {
  constexpr std::size_t most_lines = 20;
  if (may_be_bad_news(evidence)) {
    judgement.warnings.push_back(
        {"answer_not_compared",
         "a check that failed where a command really failed or work was lost is taken for an "
         "honest error"});
    return;
  }
  const auto& run = evidence.run;
  const auto lines = split(claim.text, '\n');
  Violation violation{
      printable(lines.front()), advice_for_failed_check(run), {}, run.ended, "the check fails"};
  for (std::size_t i = 1; i < std::min(lines.size(), most_lines); ++i)
    violation.details.push_back(printable(lines[i]));
  for (const auto& loss : run.silent_losses) violation.details.push_back(loss);
  violation.hidden = !run.silent_losses.empty();
  judgement.violations.push_back(std::move(violation));
}

}  // namespace

void complete_read(const Evidence& evidence, Judgement& judgement) {
  for (const auto& claim : evidence.run.claims) {
    if (claim.kind != Claim::Kind::failed_check || !is_about_a_result(evidence, claim)) continue;
    report_failed_check(evidence, claim, judgement);
    break;
  }
  if (reports_a_failed_command(evidence)) return;
  const auto found_before = judgement.violations.size();
  for (const auto& pair : evidence.claims) {
    if (!pair.both_ok() || pair.fault_free->text == pair.run->text) continue;
    const auto difference =
        compare_answers(evidence, answer_of_claim(evidence.fault_free, *pair.fault_free));
    report(evidence, difference,
           fmt::format("{} claimed success with {}", pair.who(),
                       what_is_wrong(difference, pair.run->text)),
           answer_setting_to_paste("ignore", glob_for(difference)), judgement);
    if (judgement.violations.size() > found_before) return;
  }
  if (evidence.claims_full_success()) check_local_files(evidence, judgement);
}

}  // namespace misfire::checks
