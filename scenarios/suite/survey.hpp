// What each test of a suite does with no fault, and how it takes a few telling ones.
#pragma once

#include <deque>

#include "harness/findings/outcome.hpp"
#include "harness/search/search.hpp"
#include "scenarios/suite/dry_runs.hpp"

namespace misfire::suite {

struct Request {
  std::string class_name;          // Empty if it has no stack, and so is like no other test's.
  std::vector<StackFrame> frames;  // The user's.
  bool reads_data = false;
  Plan telling_faults{};  // Each `nth` counts from the test's start.
};

// What the code under test did about a fault.
struct Reaction {
  bool asked_again = false;
  bool returned = false;  // As if it had worked.
  bool failed_a_check = false;

  auto behaviour() const { return std::pair(asked_again, returned); }
};

struct SurveyedTest {
  Test test;
  const Scenario* scenario = nullptr;
  TestState::Kind state = TestState::Kind::searchable;
  Outcome outcome{};     // Its own doubts and warnings, and later its search.
  std::string report{};  // The runner's own, in JSON, unless the test passed plainly.
  std::vector<Request> requests{};
  bool checks_data = false;  // It fails if all that it reads is empty.
  bool is_odd = false;       // It hangs or is meant to fail, which only its own search can judge.
  std::map<std::pair<std::string, std::string>, Reaction> reactions{};  // By class and fault.
};

struct SuiteOptions {
  SearchOptions search;
  Stop stop;
  // Makes a test's own scenario fit the command line.
  std::function<void(Scenario&)> adopt;
};

Remark only_after_others();

class Survey {
 public:
  Survey(const TestRunner& runner, const Scenario& scenario, const SuiteOptions& options,
         std::vector<Test> tests);

  // Gives each test its state and its requests. Both throw what `Stop` does.
  void run_each();
  // Learns how the searchable tests differ where their requests are alike.
  void tell_apart();

  std::vector<SurveyedTest>& tests() { return tests_; }
  std::size_t runs() const { return runs_; }

 private:
  using Tests = std::vector<SurveyedTest*>;
  // Searchable tests that were seen in one run.
  struct Batch {
    Tests tests;
    std::shared_ptr<const Ledger> ledger;
    std::vector<std::vector<std::size_t>> calls{};  // Of each.
  };

  void read_own_scenario(SurveyedTest& test);
  DryRun run(const Tests& tests, DryRunSetup setup);
  void in_parallel(std::size_t count, std::string_view what,
                   const std::function<void(std::size_t)>& work) const;
  // Those that must be seen alone, each with whether it stood out among the others.
  using Suspects = std::vector<std::pair<SurveyedTest*, bool>>;
  Suspects run_together(Tests tests);
  void run_alone(SurveyedTest& test, bool is_suspect);
  void keep(Batch batch, const std::vector<const TestRun*>& runs);
  void try_faults(const Batch& batch, std::size_t round);
  void try_without_data(const Batch& batch);

  const TestRunner& runner_;
  const SuiteOptions& options_;
  std::deque<Scenario> own_scenarios_;
  std::vector<SurveyedTest> tests_;
  std::atomic<std::size_t> runs_ = 0;
  std::mutex mutex_;
  std::vector<Batch> batches_;
};

}  // namespace misfire::suite
