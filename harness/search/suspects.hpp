// What a search has seen break. Plans that lead to one finding are grouped; the earliest is then
// shrunk, and confirmed by a cold run before it is reported.
#pragma once

#include <map>

#include "harness/findings/outcome.hpp"
#include "harness/search/trials.hpp"

namespace misfire {

// Its functions must not be called at the same time.
class Suspects {
 public:
  // The first `own_faults` of each plan are the scenario's.
  Suspects(Trials& trials, std::size_t own_faults, Outcome& outcome)
      : trials_(trials), own_(own_faults), outcome_(outcome) {}

  void add(const Trial& trial, const Violation& violation, const Rank& rank);
  // Adds the findings to the outcome, and ends warm starts. Returns whether all were confirmed.
  bool report_all(std::size_t jobs);

 private:
  // The earliest plan that led to one finding, and what the others add to it.
  struct Suspect {
    Trial trial;
    Finding finding;
  };

  void shrink_each(std::size_t jobs);
  void run_each_cold(std::size_t jobs);
  const Trial* confirm(const Plan& plan, const Violation& violation);
  bool report(const Suspect& suspect);

  Trials& trials_;
  std::size_t own_;
  Outcome& outcome_;
  std::map<std::array<std::string, 4>, Suspect> suspects_;
  std::vector<Trial> cold_runs_;
};

}  // namespace misfire
