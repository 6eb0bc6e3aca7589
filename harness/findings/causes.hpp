// One mistake at one place is one cause, whichever faults reach it and whichever invariants it
// breaks.
#pragma once

#include <vector>

#include "harness/findings/outcome.hpp"

namespace misfire {

// The findings that one change to the client would fix. The first is the worst.
struct RootCause {
  std::vector<const Finding*> findings;

  const Finding& worst() const { return *findings.front(); }
  std::set<Occurrence> occurrences() const;
};

// It stays the same when lines move, so it also serves as a fingerprint.
std::string cause_key(const Finding& finding);
// What makes two findings one: their cause and their invariant.
std::string identity_of(const Finding& finding);
// In the order of `findings`. Known findings and new ones are never together.
std::vector<RootCause> causes_of(const std::vector<Finding>& findings);

// Adds `finding`, or counts it towards the one with the same identity.
void merge_finding(std::vector<Finding>& findings, Finding finding);
// Counts the plans and occurrences of `other` towards `finding`.
void add_counts(Finding& finding, const Finding& other);
// Worst first, and then in the order in which a search reaches them.
void sort_findings(std::vector<Finding>& findings);

}  // namespace misfire
