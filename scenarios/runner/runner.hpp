// One scenario and one client: run its faults, search for more, or shrink them.
#pragma once

#include "harness/search/search.hpp"
#include "scenarios/format/scenario.hpp"

namespace misfire {

class Runner {
 public:
  // Makes the fault-free run.
  Runner(Scenario scenario, std::shared_ptr<const ClientUnderTest> subject, const Stop& stop = {});

  const Scenario& scenario() const { return scenario_; }
  Trials& trials() { return trials_; }
  const Trials& trials() const { return trials_; }

  // The scenario's faults, and then `more`.
  Outcome run(const Plan& more = {});
  Outcome check(SearchOptions options);
  Outcome shrink();

 private:
  // Gives each fault that names its request's code an address. False if a request is gone.
  bool aim_faults(Plan& plan, Outcome& outcome);
  // Runs the scenario's faults and `more`, and reports. Nothing if there is no ground to go on.
  std::optional<Trial> begin(const Plan& more, Outcome& outcome);
  bool fault_free_runs_agree(Outcome& outcome);
  Outcome conclude(Outcome outcome);

  Scenario scenario_;
  Trials trials_;
  std::optional<std::vector<Remark>> disagreements_;
  std::optional<Remark> doubt_about_aim_;  // It stands unless something breaks.
  std::size_t runs_reported_ = 0;
};

}  // namespace misfire
