#include "harness/findings/blame.hpp"

#include <algorithm>

#include "harness/faults/plan.hpp"

namespace misfire {
namespace {

class Blamer {
 public:
  Blamer(const Ledger& run, const Reference& reference) : run_(run), reference_(reference) {
    const auto last = std::ranges::max_element(run.firings, {}, &Firing::fault);
    if (last == run.firings.end()) return;
    kind_ = &kind_of(run.plan[last->fault]);
    faulted_ = attempt_hit_by(*last, run);
  }

  Blame duplicate(const Violation& violation) const {
    const auto& all = run_.executions;
    const auto second = std::ranges::find(all, violation.culprit.value_or(Stamp{}).order,
                                          [](const Execution& one) { return one.started.order; });
    if (second == all.end()) return {mistake::blind_retry, faulted_};
    // The words may differ between attempts, so the program that both start comes first.
    const Execution* first = nullptr;
    for (const auto& program : run_.programs) {
      const auto& line = run_[program.execution];
      if (&line < &*second &&
          reference_.name_of(Reference::commands, program.command) == violation.subject)
        first = &line;
    }
    for (auto earlier = second; first == nullptr && earlier != all.begin();) {
      if ((--earlier)->command == second->command) first = &*earlier;
    }
    return {mistake::blind_retry, first == nullptr ? faulted_ : start_of(*first),
            start_of(*second)};
  }

  Blame endless() const {
    const auto waited_for = [&](const Call& call) {
      return !call.delivered && !call.closed &&
             (run_.ending == Ending::hung || 2 * call.asked.at < run_.ended.at);
    };
    const auto& calls = run_.calls;
    if (faulted_.call != nullptr && waited_for(*faulted_.call))
      return {mistake::no_deadline, faulted_};
    // A stream that is open in the background, as for events, is not what the client waits for.
    if (!calls.empty() && waited_for(calls.back()) && is_after_a_fault(calls.back().asked))
      return {mistake::no_deadline, {&calls.back()}};
    if (run_.ending == Ending::hung) return {mistake::missed_end, faulted_};
    const bool ends_refused = !run_.connects.empty() && run_.connects.back().refused;
    if (!ends_refused && calls.empty()) return {mistake::retry_policy};
    return repeat_of(ends_refused ? Attempt{nullptr, &run_.connects.back()}
                                  : Attempt{&calls.back()});
  }

  Blame impolite(const Violation& violation) const {
    for (const auto& attempt : attempts()) {
      if (attempt.stamp().order == violation.culprit.value_or(Stamp{}).order)
        return repeat_of(attempt);
    }
    return {mistake::retry_policy, faulted_};
  }

  // The fault may have been dealt with, and have made a later request fail that was not.
  Blame at_a_failure(std::string_view otherwise, const Violation& violation) const {
    auto failures = attempts();
    std::erase_if(failures, [&](const Attempt& attempt) { return !failed(attempt); });
    const bool only_slower = kind_ != nullptr && failures.empty() &&
                             (kind_->fault_class == FaultClass::delay ||
                              (!kind_->destructive && kind_->fault_class != FaultClass::exit));
    const bool only_reordered =
        kind_ != nullptr && kind_->harmless && kind_->fault_class == FaultClass::delay;
    Blame blame{violation.hidden                                        ? mistake::hidden_loss
                : only_reordered                                        ? mistake::race
                : kind_ != nullptr && kind_->harmless                   ? mistake::split_read
                : only_slower && otherwise == mistake::unchecked_result ? mistake::race
                                                                        : otherwise,
                faulted_};
    auto lasting = failures;
    std::erase_if(lasting, [&](const Attempt& attempt) { return was_made_good(attempt); });
    const auto named = std::ranges::find_if(lasting, [&](const Attempt& attempt) {
      return attempt.call != nullptr && !violation.subject.empty() &&
             subject_of(*attempt.call, reference_) == violation.subject;
    });
    if (named != lasting.end()) {
      blame.request = *named;
    } else if (!lasting.empty() && otherwise == mistake::leak) {
      blame.request = lasting.back();
    } else if (!lasting.empty() && (!faulted_ || was_made_good(faulted_))) {
      blame.request = lasting.front();
    }
    if (!blame.request) return blame;
    // Those that the fault-free run makes too are other steps, and no further attempts.
    const auto like = [&](const Attempt& other) { return is_like(other, blame.request); };
    const auto steps = std::ranges::count_if(reference_.fault_free().calls,
                                             [&](const Call& call) { return like({&call}); });
    blame.failures = std::max<std::ptrdiff_t>(
        1, std::ranges::count_if(lasting, like) - std::max<std::ptrdiff_t>(0, steps - 1));
    return blame;
  }

  // Whichever request failed, the fix is a clean-up where the thing is made.
  Blame at_the_making(const Violation& violation) const {
    Blame blame{mistake::no_clean_up};
    for (const auto& call : run_.calls) {
      if (call.asked.order < violation.culprit.value_or(Stamp{}).order) blame.request = {&call};
    }
    return blame;
  }

 private:
  std::vector<Attempt> attempts() const {
    std::vector<Attempt> all;
    for (const auto& call : run_.calls) all.push_back({&call});
    for (const auto& connect : run_.connects) {
      if (connect.refused) all.push_back({nullptr, &connect});
    }
    std::ranges::sort(all, {}, [](const Attempt& attempt) { return attempt.stamp().order; });
    return all;
  }

  bool is_after_a_fault(Stamp stamp) const {
    return !run_.firings.empty() && stamp.order > run_.firings.front().stamp.order;
  }

  bool is_like(const Attempt& one, const Attempt& other) const {
    if (one.call == nullptr || other.call == nullptr) return one.call == other.call;
    return one.call->operation == other.call->operation &&
           (one.call->subject() == other.call->subject() ||
            subject_of(*one.call, reference_) == subject_of(*other.call, reference_));
  }

  // An error that the fault-free run gets too, as when it asks whether something exists, is none.
  bool failed(const Attempt& attempt) const {
    const auto* call = attempt.call;
    if (call == nullptr || call->damaged) return true;
    return call->failed() && is_after_a_fault(call->asked) &&
           std::ranges::none_of(reference_.fault_free().calls, [&](const Call& baseline) {
             return baseline.operation == call->operation && baseline.status == call->status;
           });
  }

  bool was_made_good(const Attempt& attempt) const {
    if (attempt.call == nullptr) return attempt != faulted_ && !run_.connects.back().refused;
    const auto succeeds = [&](const Call& call) {
      return !call.failed() && is_like({&call}, attempt);
    };
    const auto& baseline = reference_.fault_free().calls;
    const auto like = [&](const Call& call) { return is_like({&call}, attempt); };
    return std::any_of(attempt.call + 1, run_.calls.data() + run_.calls.size(), succeeds) &&
           std::ranges::count_if(run_.calls, like) > std::ranges::count_if(baseline, like);
  }

  Attempt start_of(const Execution& execution) const {
    const Call* start = nullptr;
    const Call* last = nullptr;
    for (const auto& call : run_.calls) {
      if (call.asked.order > execution.started.order) break;
      last = &call;
      if (call.work() == execution.command) start = &call;
    }
    return {start != nullptr ? start : last};
  }

  Blame repeat_of(const Attempt& retry) const {
    Blame blame{mistake::retry_policy, retry};
    for (const auto& earlier : attempts()) {
      if (earlier == retry) break;
      if (is_like(earlier, retry)) blame = {mistake::retry_policy, earlier, retry};
    }
    return blame;
  }

  const Ledger& run_;
  const Reference& reference_;
  const FaultKind* kind_ = nullptr;
  Attempt faulted_;
};

}  // namespace

std::vector<std::string> mistake_names() {
  using namespace mistake;
  const auto all = {blind_retry, unchecked_result, hidden_loss, race,         split_read, leak,
                    no_clean_up, no_deadline,      missed_end,  retry_policy, gives_up};
  return {all.begin(), all.end()};
}

Attempt attempt_hit_by(const Firing& firing, const Ledger& run) {
  if (firing.call) return {&run.calls[*firing.call]};
  const auto refusal = std::ranges::find_if(run.connects, [&](const ConnectAttempt& connect) {
    return connect.refused && connect.stamp.order > firing.stamp.order;
  });
  const bool hits_a_connect =
      kind_of(run.plan[firing.fault]).at_connect && refusal != run.connects.end();
  return {nullptr, hits_a_connect ? &*refusal : nullptr};
}

Blame blame_for(const Trial& trial, const Violation& violation, const Reference& reference) {
  const Blamer blamer(trial.ledger, reference);
  const auto& invariant = violation.invariant;
  if (invariant == "at_most_once") return blamer.duplicate(violation);
  if (invariant == "bounded_time") return blamer.endless();
  if (invariant == "polite_retry") return blamer.impolite(violation);
  if (invariant == "recovers") return blamer.at_a_failure(mistake::gives_up, violation);
  if (invariant == "no_leak" &&
      (violation.is_a_note || !std::ranges::all_of(trial.ledger.claims, &Claim::ok)))
    return blamer.at_the_making(violation);
  // A wrong answer or a leftover follows from anything worse that went wrong in the same run.
  const auto& violations = trial.judgement.violations;
  const auto& worst = violations.empty() ? violation : violations.front();
  if (worst.invariant == "at_most_once") return blamer.duplicate(worst);
  return blamer.at_a_failure(
      worst.invariant == "no_leak" ? mistake::leak : mistake::unchecked_result, worst);
}

}  // namespace misfire
