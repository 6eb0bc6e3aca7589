// The faults worth adding to a plan, read off a run of that plan.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "harness/faults/table.hpp"
#include "harness/search/request_classes.hpp"

namespace misfire {

// Which faults to try. By default, the fair variants of every kind.
struct FaultChoice {
  std::vector<std::string> kinds{};  // Only these, rare variants included.
  bool all = false;                  // Everything, hidden losses included.
  bool real_clock = false;           // Leaves out what only a timeout would end, unless named.
  std::set<int> more_statuses{};     // For the faults that have a status.
  std::vector<std::string> only{};   // Globs for the requests to try them on.
  RequestClasses::Grouping grouping = RequestClasses::Grouping::by_code;
  bool is_started_again = false;           // The client is, after a crash.
  std::set<std::string> left_to_others{};  // Classes that other tests of a suite get faults for.
};

// From names of faults, or "all". Throws InputError for any other word.
FaultChoice choose_faults(const std::vector<std::string>& names);

inline constexpr std::string_view unfair_faults =
    "rare faults and losses that the protocol hides (--faults all)";

struct Candidate {
  Fault fault;
  Fairness fairness = Fairness::fair;
  std::size_t call = 0;
  std::size_t family = 0;    // Shared by a transient fault and its persistent form.
  std::size_t position = 0;  // In the list.
  bool leads = false;        // It is its kind's likeliest form at this call.
  Standing standing = Standing::first;
};

struct Candidates {
  std::vector<Candidate> list;     // Likeliest first; a persistent fault after its transient form.
  std::set<std::string> left_out;  // For the report.
};

// With `after_fault`, only addresses that come after that fault of the plan first fired, so that
// each combination is reached in one order.
Candidates candidates_in(const Ledger& run, const RequestClasses& classes,
                         const FaultChoice& choice,
                         std::optional<std::size_t> after_fault = std::nullopt);

// By call, the faults that every such start or read gets, and that lose no work. They have no
// address beyond their operation.
std::vector<Plan> telling_faults_in(const Ledger& run);

}  // namespace misfire
