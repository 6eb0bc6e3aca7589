#include "harness/findings/causes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "harness/faults/plan.hpp"
#include "harness/findings/blame.hpp"
#include "harness/history/frames.hpp"

namespace misfire {

std::set<Occurrence> RootCause::occurrences() const {
  std::set<Occurrence> all;
  for (const auto* finding : findings)
    all.insert(finding->occurrences.begin(), finding->occurrences.end());
  return all;
}

std::string cause_key(const Finding& finding) {
  if (finding.site) {
    return fmt::format(
        "{} {}", finding.mistake,
        finding.mistake == mistake::no_deadline ? finding.provider() : function_of(*finding.site));
  }
  if (finding.mistake == mistake::no_clean_up)
    return fmt::format("{} {}", finding.mistake, finding.subject);
  // A client checks exit codes in one place, and handles broken requests in another.
  const bool by_exit =
      !finding.faults.empty() && kind_of(finding.faults.back()).fault_class == FaultClass::exit;
  return fmt::format("{} {} {} {}", finding.violation.invariant, finding.cause, finding.subject,
                     by_exit);
}

std::string identity_of(const Finding& finding) {
  return cause_key(finding) + '\n' + finding.violation.invariant;
}

std::vector<RootCause> causes_of(const std::vector<Finding>& findings) {
  std::vector<RootCause> causes;
  std::map<std::pair<std::string, bool>, std::size_t> places;
  for (const auto& finding : findings) {
    const auto [place, is_new] =
        places.try_emplace({cause_key(finding), finding.known}, causes.size());
    if (is_new) causes.emplace_back();
    causes[place->second].findings.push_back(&finding);
  }
  return causes;
}

void add_counts(Finding& finding, const Finding& other) {
  // Every shard makes the run with only the scenario's own faults.
  if (other.rank != Rank{}) finding.plans += other.plans;
  finding.reached_by.insert(other.reached_by.begin(), other.reached_by.end());
  finding.tests.insert(other.tests.begin(), other.tests.end());
  finding.classes.insert(other.classes.begin(), other.classes.end());
  finding.occurrences.insert(other.occurrences.begin(), other.occurrences.end());
  finding.secrets.insert(other.secrets.begin(), other.secrets.end());
}

void merge_finding(std::vector<Finding>& findings, Finding finding) {
  const auto same = std::ranges::find(findings, identity_of(finding), identity_of);
  if (same == findings.end()) return findings.push_back(std::move(finding));
  if (finding.rank < same->rank) std::swap(finding, *same);
  add_counts(*same, finding);
}

void sort_findings(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tuple(
        std::ranges::find(invariants(), finding.violation.invariant, &Invariant::name),
        finding.rank, finding.subject);
  });
}

}  // namespace misfire
