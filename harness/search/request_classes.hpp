// Which requests of a run get which faults. Requests that the same code makes for the same kind of
// work are one class. A client treats them alike, so the first and the last stand for the others,
// and the number of plans follows the size of its code and not the length of its run.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "harness/judge/reference.hpp"

namespace misfire {

// A request's place in its class, in the order in which the search gets to them.
enum class Standing {
  first,
  last,
  between,  // It gets only the faults that are tried on every start or read.
  passed_over,
};

// Those of a test's stack that other tests may share: from where it calls into another of the
// user's files, or else into another function. If it makes the request itself, its own line counts
// too.
std::vector<StackFrame> frames_below_the_test(const Stack& stack);
// By call, its class among all the tests of a suite. Empty for one with no stack.
std::vector<std::string> classes_across_tests(const Ledger& with_stacks);

// Whether one of the globs matches its operation, its subject, or a file or function of its stack.
bool is_named_by(const std::vector<std::string>& globs, const Call& call, const Stack* stack);

class RequestClasses {
 public:
  // `with_stacks` is the first run that the search adds faults to, or null if it has no stacks.
  // Where a request has no stack, its class is those with the same subject but for any numbers.
  // With any globs in `only`, a request is passed over unless one matches it. So is one
  // whose class across tests is `left_to_others`.
  explicit RequestClasses(const Reference& reference, const Ledger* with_stacks = nullptr,
                          std::vector<std::string> only = {},
                          std::set<std::string> left_to_others = {});

  const Reference& reference() const { return reference_; }

  enum class Grouping {
    by_code,
    by_subject,  // Only the middle of a long run of equal requests is passed over.
    none,
  };
  // By call. It passes over those up to the fact numbered `after`, and those that a fault has hit.
  // `left_out` is told what is not tried.
  std::vector<Standing> standings_in(const Ledger& run, Grouping grouping, std::uint64_t after,
                                     std::set<std::string>& left_out) const;

 private:
  std::string request_of(const Call& call) const;
  bool is_chosen(const Call& call, const Stack* stack) const;
  std::vector<const Stack*> stacks_of(const Ledger& run) const;

  const Reference& reference_;
  const Ledger* with_stacks_;
  std::vector<std::string> only_;
  std::set<std::string> left_to_others_;
  std::set<std::string> chosen_by_code_;  // Requests that a glob matches by their file or function.
};

}  // namespace misfire
