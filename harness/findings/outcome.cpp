#include "harness/findings/outcome.hpp"

#include <algorithm>
#include <tuple>

namespace misfire {
namespace {

std::string did_not_break(const std::string& invariant) {
  return invariant + " should break, but it held";
}

}  // namespace

bool counts_against(const Outcome& outcome, const Finding& finding) {
  return outcome.expected.empty() && !finding.known;
}

void decide_verdict(Outcome& outcome) {
  // A shard's report, or an earlier call, may have listed it.
  for (const auto& invariant : outcome.expected)
    std::erase(outcome.unmet, did_not_break(invariant));
  // What one shard lacks, another may have.
  const bool whole = outcome.shard.count == 1;
  const auto& coverage = outcome.coverage;
  if (whole && coverage && coverage->plans == coverage->never_fired &&
      outcome.inconclusive_reasons.empty()) {
    outcome.inconclusive_reasons.insert(
        {"nothing_tried",
         coverage->complete
             ? "none of the chosen faults could be injected into what this client does"
             : "the budget ran out before any fault was tried"});
  }
  for (const auto& invariant : outcome.expected) {
    const auto breaks_it = [&](const Finding& finding) {
      return finding.violation.invariant == invariant;
    };
    if (whole && outcome.inconclusive_reasons.empty() &&
        std::ranges::none_of(outcome.findings, breaks_it)) {
      outcome.unmet.push_back(did_not_break(invariant));
    }
  }
  const bool unwanted = std::ranges::any_of(
      outcome.findings, [&](const Finding& finding) { return counts_against(outcome, finding); });
  outcome.verdict = unwanted || !outcome.unmet.empty()     ? Verdict::fail
                    : outcome.inconclusive_reasons.empty() ? Verdict::pass
                                                           : Verdict::inconclusive;
}

void merge_finding(std::vector<Finding>& findings, Finding finding) {
  const auto identity = identity_of(finding);
  const auto same = std::ranges::find_if(
      findings, [&](const Finding& other) { return identity_of(other) == identity; });
  if (same == findings.end()) return findings.push_back(std::move(finding));
  if (finding.rank < same->rank) std::swap(finding, *same);
  // Every shard makes the run with only the scenario's own faults.
  if (finding.rank != Rank{}) same->plans += finding.plans;
  same->reached_by.merge(finding.reached_by);
  same->classes.merge(finding.classes);
}

void sort_findings(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tuple(
        finding.rank,
        std::ranges::find(invariants(), finding.violation.invariant, &Invariant::name),
        finding.subject);
  });
}

void merge_shard(Outcome& whole, Outcome shard) {
  whole.runs += shard.runs;
  for (auto& finding : shard.findings) merge_finding(whole.findings, std::move(finding));
  sort_findings(whole.findings);
  for (auto& unmet : shard.unmet) {
    if (std::ranges::count(whole.unmet, unmet) == 0) whole.unmet.push_back(std::move(unmet));
  }
  whole.inconclusive_reasons.merge(shard.inconclusive_reasons);
  whole.warnings.merge(shard.warnings);
  if (!shard.coverage || !whole.coverage) {
    if (shard.coverage) whole.coverage = std::move(shard.coverage);
    return;
  }
  auto& sum = *whole.coverage;
  sum.complete = sum.complete && shard.coverage->complete;
  sum.depth = std::min(sum.depth, shard.coverage->depth);
  sum.plans += shard.coverage->plans;
  sum.never_fired += shard.coverage->never_fired;
  sum.skipped += shard.coverage->skipped;
  sum.planned += shard.coverage->planned;
  sum.done += shard.coverage->done;
  for (auto& [operation, faults] : shard.coverage->gave_up) sum.gave_up[operation].merge(faults);
  for (auto& [error, faults] : shard.coverage->errors) sum.errors[error].merge(faults);
  sum.left_out.merge(shard.coverage->left_out);
  for (const auto& [operation, cells] : shard.coverage->grid) {
    for (const auto& [fault, cell] : cells) {
      sum.grid[operation][fault].tried += cell.tried;
      sum.grid[operation][fault].broke += cell.broke;
    }
  }
}

}  // namespace misfire
