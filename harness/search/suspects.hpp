// What a search has seen break. Plans are grouped by their cause; the earliest for each is then
// shrunk, and confirmed by a cold run before it is reported.
#pragma once

#include <list>
#include <map>

#include "harness/findings/outcome.hpp"
#include "harness/search/trials.hpp"

namespace misfire {

// Told how many of `what` are done. Calls do not overlap.
using OnProgress = std::function<void(std::size_t done, std::size_t total, std::string_view what)>;

// Its functions must not be called at the same time.
class Suspects {
 public:
  // The first `own_faults` of each plan are the scenario's.
  Suspects(Trials& trials, std::size_t own_faults, Outcome& outcome, std::size_t jobs,
           OnProgress on_progress)
      : trials_(trials),
        own_(own_faults),
        outcome_(outcome),
        jobs_(jobs),
        on_progress_(std::move(on_progress)) {}

  void add(const Trial& trial, const Violation& violation, const Rank& rank);
  // Adds the findings to the outcome, and ends warm starts. Returns whether all were confirmed.
  bool report_all();
  // About how much real time that would take.
  Duration time_to_report() const;

 private:
  // The earliest plan that led to one finding, and what the others add to it.
  struct Suspect {
    Trial trial;
    Finding finding;
    std::string location;  // See `location_key`.
    bool is_shrunk = false;
    Plan first_plan{};  // Before `shrink_in_place`.
  };
  using Groups = std::map<std::string, Suspect>;

  static void add_to(Groups& groups, const std::string& key, Suspect suspect);
  Suspect suspect_in(const Trial& trial, const Violation& violation) const;
  void in_parallel(std::size_t count, std::string_view what,
                   const std::function<void(std::size_t)>& work) const;
  void for_each_suspect(std::string_view what, const std::function<void(Suspect&)>& work);
  void shrink_pair_of_faults(Suspect& suspect) const;
  void shrink_in_place(Suspect& suspect) const;
  void locate_each();
  void run_cold(std::vector<const Suspect*> suspects);
  const Trial* cold_run_of(const Suspect& suspect) const;
  const Trial* cold_run_of(const Plan& plan, const Violation& violation) const;
  const Trial* confirm(const Suspect& suspect);
  bool report(const Suspect& suspect);

  Trials& trials_;
  std::size_t own_;
  Outcome& outcome_;
  std::size_t jobs_;
  OnProgress on_progress_;
  Groups suspects_;
  std::map<std::string, Duration> run_times_;  // Of the first plan, by location and by finding.
  std::vector<std::string> left_unconfirmed_;  // When the budget ran out.
  std::list<Trial> cold_runs_;                 // With stacks, if the client has any.
};

}  // namespace misfire
