#include "harness/findings/outcome.hpp"

#include <algorithm>

#include "harness/findings/causes.hpp"
#include "harness/findings/failures.hpp"

namespace misfire {
namespace {

std::string did_not_break(const std::string& invariant) {
  return invariant + " should break, but it held";
}

void add_grid(Coverage::Grid& sum, const Coverage::Grid& grid) {
  for (const auto& [row, cells] : grid) {
    for (const auto& [fault, cell] : cells) {
      sum[row][fault].tried += cell.tried;
      sum[row][fault].broke += cell.broke;
    }
  }
}

// A test that one shard searched, the others left to it.
void merge_states(std::vector<TestState>& tests, const std::vector<TestState>& others) {
  for (std::size_t i = 0; i < std::min(tests.size(), others.size()); ++i) {
    if (tests[i].kind == TestState::Kind::shared) tests[i].kind = others[i].kind;
  }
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

void merge_shard(Outcome& whole, Outcome shard) {
  whole.runs += shard.runs;
  for (auto& finding : shard.findings) merge_finding(whole.findings, std::move(finding));
  sort_findings(whole.findings);
  for (auto& unmet : shard.unmet) {
    if (std::ranges::count(whole.unmet, unmet) == 0) whole.unmet.push_back(std::move(unmet));
  }
  whole.inconclusive_reasons.merge(shard.inconclusive_reasons);
  whole.warnings.merge(shard.warnings);
  whole.notes.merge(shard.notes);
  whole.secrets.merge(shard.secrets);
  if (whole.suite && shard.suite) merge_states(whole.suite->tests, shard.suite->tests);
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
  for (auto& [error, example] : shard.coverage->error_examples) note_example(sum, error, example);
  add_grid(sum.grid, shard.coverage->grid);
  add_grid(sum.sites, shard.coverage->sites);
}

}  // namespace misfire
