// What a search has seen break. Plans are grouped by their cause; the earliest for each is then
// shrunk, and confirmed by a cold run before it is reported.
#pragma once

#include <list>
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
    std::string location;  // See `location_key`.
    bool is_shrunk = false;
  };
  using Groups = std::map<std::string, Suspect>;

  static void add_to(Groups& groups, const std::string& key, Suspect suspect);
  Suspect suspect_in(const Trial& trial, const Violation& violation) const;
  void for_each_suspect(std::size_t jobs, const std::function<void(Suspect&)>& work);
  void shrink_pair_of_faults(Suspect& suspect) const;
  void shrink_in_place(Suspect& suspect) const;
  void locate_each(std::size_t jobs);
  void run_cold(const std::vector<const Suspect*>& suspects, std::size_t jobs);
  const Trial* cold_run_of(const Suspect& suspect) const;
  const Trial* confirm(const Suspect& suspect);
  bool report(const Suspect& suspect);

  Trials& trials_;
  std::size_t own_;
  Outcome& outcome_;
  Groups suspects_;
  std::list<Trial> cold_runs_;  // With stacks, if the client has any.
};

}  // namespace misfire
