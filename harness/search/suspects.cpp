#include "harness/search/suspects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "harness/base/strings.hpp"
#include "harness/faults/plan.hpp"
#include "harness/findings/causes.hpp"
#include "harness/findings/site.hpp"
#include "harness/search/parallel.hpp"
#include "harness/search/shrink.hpp"

namespace misfire {

constexpr const char* unconfirmed = "findings were not shrunk or replayed after the interruption";

namespace {

bool needs_proof_of_hang(const Trial& trial, const Violation& violation) {
  return violation.invariant == "bounded_time" && trial.ledger.hang_is_in_doubt();
}

}  // namespace

bool Suspects::report_all() {
  try {
    for_each_suspect("plans shrunk", [this](Suspect& suspect) { shrink_pair_of_faults(suspect); });
    locate_each();
    for (auto& [key, suspect] : std::exchange(suspects_, {})) {
      const auto identity = identity_of(suspect.finding);
      add_to(suspects_, identity, std::move(suspect));
    }
    for_each_suspect("findings shrunk", [this](Suspect& suspect) { shrink_in_place(suspect); });
    trials_.cool_down();
    std::vector<const Suspect*> all;
    for (const auto& [key, suspect] : suspects_) all.push_back(&suspect);
    run_cold(std::move(all));
  } catch (const OutOfTime&) {
    outcome_.warnings.insert({"out_of_time", "the budget ran out before all findings were shrunk"});
  } catch (const Interrupted&) {
    outcome_.warnings.insert({"interrupted", unconfirmed});
  }
  bool confirmed = true;
  for (const auto& [key, suspect] : suspects_) confirmed = report(suspect) && confirmed;
  sort_findings(outcome_.findings);
  if (!left_unconfirmed_.empty()) {
    outcome_.inconclusive_reasons.insert(
        {"out_of_time",
         fmt::format("the budget ran out before {} could be confirmed, such as: {}",
                     counted(left_unconfirmed_.size(), "finding"), left_unconfirmed_.front())});
  }
  return confirmed;
}

// Each location takes a cold run, and each finding a few warm runs and a cold one. Whoever takes
// the plans in place of findings needs some runs too.
Duration Suspects::time_to_report() const {
  constexpr int spare_runs = 2;
  const auto* with_stacks = trials_.reference().control(Control::stacks);
  const auto cold_run = (with_stacks == nullptr ? trials_.fault_free() : *with_stacks).real_time;
  Duration sum{};
  for (const auto& [key, time] : run_times_) sum += cold_run + time;
  return spare_runs * cold_run + sum / static_cast<Duration::rep>(jobs_);
}

Suspects::Suspect Suspects::suspect_in(const Trial& trial, const Violation& violation) const {
  const auto& reference = trials_.reference();
  return {trial, outline_finding(trial, violation, reference),
          location_key(trial, violation, reference)};
}

void Suspects::add_to(Groups& groups, const std::string& key, Suspect suspect) {
  const auto group = groups.find(key);
  if (group == groups.end()) return void(groups.emplace(key, std::move(suspect)));
  if (suspect.finding.rank < group->second.finding.rank) std::swap(group->second, suspect);
  add_counts(group->second.finding, suspect.finding);
}

void Suspects::add(const Trial& trial, const Violation& violation, const Rank& rank) {
  const auto& fault = trial.ledger.plan.back();
  auto suspect = suspect_in(trial, violation);
  suspect.finding.rank = rank;
  const bool either_way = kind_of(fault).took_effect == TookEffect::if_after_effect &&
                          kind_of(fault).fault_class == FaultClass::error;
  suspect.finding.reached_by.insert(either_way && took_effect(fault) ? fault.fault + " after effect"
                                                                     : fault.fault);
  const auto identity = identity_of(suspect.finding);
  run_times_.emplace(suspect.location, trial.ledger.real_time);
  run_times_.emplace(violation.invariant + fault.on, trial.ledger.real_time);
  const auto key = identity + '\n' + suspect.location;
  add_to(suspects_, key, std::move(suspect));
}

void Suspects::in_parallel(std::size_t count, std::string_view what,
                           const std::function<void(std::size_t)>& work) const {
  std::mutex mutex;
  std::size_t done = 0;
  for_each_index(count, jobs_, [&](std::size_t index) {
    work(index);
    const std::lock_guard lock(mutex);
    if (on_progress_) on_progress_(++done, count, what);
  });
}

void Suspects::for_each_suspect(std::string_view what, const std::function<void(Suspect&)>& work) {
  std::vector<Suspect*> all;
  for (auto& [key, suspect] : suspects_) all.push_back(&suspect);
  in_parallel(all.size(), what, [&](std::size_t index) { work(*all[index]); });
}

// One of the faults may be needless, so the cause is not known until the plan has been shrunk.
void Suspects::shrink_pair_of_faults(Suspect& suspect) const {
  if (suspect.trial.ledger.plan.size() == own_ + 1 || suspect.location.empty()) return;
  const auto before = suspect.finding;
  const auto trial = shrink(trials_, suspect.trial, before.violation, own_, own_);
  suspect = suspect_in(trial, *trial.judgement.find(before.violation));
  suspect.finding.rank = before.rank;
  suspect.finding.plans = before.plans;
  suspect.finding.reached_by = before.reached_by;
  suspect.is_shrunk = true;
}

// A simpler plan that moves the fault to another line would show another cause.
void Suspects::shrink_in_place(Suspect& suspect) const {
  if (suspect.is_shrunk) return;
  const auto& violation = suspect.finding.violation;
  suspect.first_plan = suspect.trial.ledger.plan;
  suspect.trial = shrink(trials_, suspect.trial, violation, own_, own_, [&](const Trial& simpler) {
    return location_key(simpler, *simpler.judgement.find(violation), trials_.reference()) ==
           suspect.location;
  });
}

void Suspects::locate_each() {
  const auto& reference = trials_.reference();
  if (reference.control(Control::stacks) == nullptr) return;
  const auto locate_by = [&](Finding& finding, const Trial& trial, const Violation& violation) {
    const auto blame = blame_for(trial, violation, reference);
    return locate(finding, blame, trial.ledger, reference);
  };
  std::vector<Suspect*> unknown;
  std::map<std::string, const Suspect*> earliest;  // By location.
  for (auto& [key, suspect] : suspects_) {
    if (locate_by(suspect.finding, suspect.trial, suspect.finding.violation)) continue;
    unknown.push_back(&suspect);
    auto& first = earliest.try_emplace(suspect.location, &suspect).first->second;
    if (suspect.finding.rank < first->finding.rank) first = &suspect;
  }
  std::vector<const Suspect*> examples;
  examples.reserve(earliest.size());
  for (const auto& [location, suspect] : earliest) examples.push_back(suspect);
  run_cold(std::move(examples));
  for (auto* suspect : unknown) {
    const auto& example = *earliest[suspect->location];
    if (const auto* run = cold_run_of(example))
      locate_by(suspect->finding, *run, *run->judgement.find(example.finding.violation));
  }
}

// One plan often breaks several invariants, and one run shows them all.
void Suspects::run_cold(std::vector<const Suspect*> suspects) {
  std::ranges::stable_sort(suspects, {}, [](const Suspect* one) { return one->finding.rank; });
  std::vector<Plan> plans;
  for (const auto* suspect : suspects) {
    const auto& plan = suspect->trial.ledger.plan;
    if (cold_run_of(*suspect) == nullptr && std::ranges::count(plans, plan) == 0)
      plans.push_back(plan);
  }
  const bool has_stacks = trials_.reference().control(Control::stacks) != nullptr;
  std::mutex mutex;
  in_parallel(plans.size(), "runs to confirm findings", [&](std::size_t index) {
    auto trial =
        has_stacks ? trials_.run_with_stacks(plans[index], own_) : trials_.run(plans[index], own_);
    const std::lock_guard lock(mutex);
    cold_runs_.push_back(std::move(trial));
  });
}

const Trial* Suspects::cold_run_of(const Suspect& suspect) const {
  return cold_run_of(suspect.trial.ledger.plan, suspect.finding.violation);
}

const Trial* Suspects::cold_run_of(const Plan& plan, const Violation& violation) const {
  const auto found = std::ranges::find_if(cold_runs_, [&](const Trial& trial) {
    return trial.ledger.plan == plan && trial.judgement.find(violation) != nullptr;
  });
  return found == cold_runs_.end() ? nullptr : &*found;
}

const Trial* Suspects::confirm(const Suspect& suspect) {
  // Threads and the real clock can make a true finding come and go.
  for (int attempt = 0; attempt < 2 && cold_run_of(suspect) == nullptr; ++attempt)
    cold_runs_.push_back(trials_.run(suspect.trial.ledger.plan, own_));
  const auto* run = cold_run_of(suspect);
  if (run == nullptr || !needs_proof_of_hang(*run, suspect.finding.violation)) return run;
  const auto on_time = trials_.disprove_hang(run->ledger);
  if (!on_time) return run;
  outcome_.inconclusive_reasons.insert(on_time->inconclusive_reasons.begin(),
                                       on_time->inconclusive_reasons.end());
  return nullptr;
}

bool Suspects::report(const Suspect& suspect) {
  const auto& outline = suspect.finding;
  const auto* confirmation = &suspect.trial;
  try {
    confirmation = confirm(suspect);
  } catch (const OutOfTime&) {
    confirmation = cold_run_of(suspect.first_plan, outline.violation);
    if (confirmation == nullptr || needs_proof_of_hang(*confirmation, outline.violation)) {
      left_unconfirmed_.push_back(
          concat({outline.violation.invariant, ": ", outline.violation.message}));
      return true;
    }
  } catch (const Interrupted&) {
    outcome_.warnings.insert({"interrupted", unconfirmed});
  }
  const auto& smallest = confirmation != nullptr ? *confirmation : suspect.trial;
  auto finding = make_finding(smallest, *smallest.judgement.find(outline.violation),
                              trials_.reference(), trials_.experiment().rules, own_);
  if (confirmation == nullptr) {
    outcome_.inconclusive_reasons.insert(
        {finding.violation.invariant == "at_most_once" ? "duplicate_not_confirmed"
                                                       : "not_confirmed",
         fmt::format("{} broke once under {}, but not when it was replayed: {}",
                     finding.violation.invariant, describe(finding.faults),
                     finding.violation.message)});
    return false;
  }
  if (outline.site && !finding.site) {
    std::tie(finding.site, finding.request, finding.retry) =
        std::tie(outline.site, outline.request, outline.retry);
  }
  finding.rank = outline.rank;
  finding.plans = 0;
  const auto own = *finding.occurrences.begin();
  finding.occurrences.clear();
  add_counts(finding, outline);
  // With no site, it is known by what the plan is about now that it has been shrunk.
  if (!outline.site) {
    finding.occurrences.clear();
    for (const auto& name : finding.classes)
      finding.occurrences.insert({own.operation, own.subject, name, own.line, own.caller});
  }
  merge_finding(outcome_.findings, std::move(finding));
  return true;
}

}  // namespace misfire
