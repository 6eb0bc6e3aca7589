#include "harness/search/suspects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "harness/faults/plan.hpp"
#include "harness/search/parallel.hpp"
#include "harness/search/shrink.hpp"

namespace misfire {

constexpr const char* unconfirmed = "findings were not shrunk or replayed after the interruption";

bool Suspects::report_all(std::size_t jobs) {
  shrink_each(jobs);
  trials_.cool_down();
  run_each_cold(jobs);
  bool confirmed = true;
  for (const auto& [key, suspect] : suspects_) confirmed = report(suspect) && confirmed;
  sort_findings(outcome_.findings);
  return confirmed;
}

void Suspects::add(const Trial& trial, const Violation& violation, const Rank& rank) {
  const auto& fault = trial.ledger.plan.back();
  auto finding = outline_finding(trials_.reference(), trial.ledger, violation);
  finding.rank = rank;
  const bool either_way = kind_of(fault).took_effect == TookEffect::if_after_effect &&
                          kind_of(fault).fault_class == FaultClass::error;
  finding.reached_by.insert(either_way && took_effect(fault) ? fault.fault + " after effect"
                                                             : fault.fault);
  const auto [entry, is_first] = suspects_.try_emplace(identity_of(finding));
  auto& earliest = entry->second;
  if (is_first || rank < earliest.finding.rank) {
    earliest.trial = trial;
    std::swap(earliest.finding, finding);
  }
  if (is_first) return;
  earliest.finding.plans += finding.plans;
  earliest.finding.reached_by.merge(finding.reached_by);
  earliest.finding.classes.merge(finding.classes);
}

void Suspects::shrink_each(std::size_t jobs) {
  try {
    for_each_index(suspects_.size(), jobs, [&](std::size_t index) {
      auto& suspect = std::next(suspects_.begin(), static_cast<std::ptrdiff_t>(index))->second;
      suspect.trial = shrink(trials_, suspect.trial, suspect.finding.violation, own_, own_);
    });
  } catch (const Interrupted&) {
    outcome_.warnings.insert({"interrupted", unconfirmed});
  }
}

void Suspects::run_each_cold(std::size_t jobs) {
  std::mutex mutex;
  std::vector<const Plan*> plans;
  for (const auto& [key, suspect] : suspects_) {
    const auto& plan = suspect.trial.ledger.plan;
    if (std::ranges::none_of(plans, [&](const Plan* other) { return *other == plan; }))
      plans.push_back(&plan);
  }
  try {
    for_each_index(plans.size(), jobs, [&](std::size_t index) {
      auto trial = trials_.run(*plans[index], own_);
      const std::lock_guard lock(mutex);
      cold_runs_.push_back(std::move(trial));
    });
  } catch (const Interrupted&) {
    outcome_.warnings.insert({"interrupted", unconfirmed});
  }
}

// One plan often breaks several invariants, and one run confirms them all.
const Trial* Suspects::confirm(const Plan& plan, const Violation& violation) {
  for (const auto& trial : cold_runs_) {
    if (trial.ledger.plan == plan && trial.judgement.find(violation) != nullptr) return &trial;
  }
  // Threads and the real clock can make a true finding come and go.
  for (int attempt = 0; attempt < 2; ++attempt) {
    auto trial = trials_.run(plan, own_);
    if (trial.judgement.find(violation) != nullptr)
      return &cold_runs_.emplace_back(std::move(trial));
  }
  return nullptr;
}

bool Suspects::report(const Suspect& suspect) {
  const auto& violation = suspect.finding.violation;
  const auto* confirmation = &suspect.trial;
  try {
    confirmation = confirm(suspect.trial.ledger.plan, violation);
  } catch (const Interrupted&) {
    outcome_.warnings.insert({"interrupted", unconfirmed});
  }
  const bool confirmed = confirmation != nullptr;
  const auto& smallest = confirmed ? *confirmation : suspect.trial;
  auto finding = make_finding(trials_.reference(), trials_.experiment().rules, smallest.ledger,
                              *smallest.judgement.find(violation), own_);
  finding.rank = suspect.finding.rank;
  finding.plans = suspect.finding.plans;
  finding.reached_by = suspect.finding.reached_by;
  finding.classes.insert(suspect.finding.classes.begin(), suspect.finding.classes.end());
  if (confirmed) {
    merge_finding(outcome_.findings, std::move(finding));
  } else {
    outcome_.inconclusive_reasons.insert(
        {"not_confirmed",
         fmt::format("{} broke once under {}, but not in three replays: {}", violation.invariant,
                     describe(finding.faults), finding.violation.message)});
  }
  return confirmed;
}

}  // namespace misfire
