// Runs of tests that nothing judges. Many tests in one process share a world, and their adapter
// says with these marks what is running:
//
//   enter NAME      A test starts, or set-up that tests share. The latter may be within a test.
//   resume NAME     That set-up is torn down.
//   leave NAME
//   end HOW NAME    HOW is passed, wrong, failed or skipped.
//   own-faults      The test chooses its faults itself.
#pragma once

#include <map>
#include <set>

#include "harness/provider/world_view.hpp"
#include "scenarios/format/scenario.hpp"
#include "scenarios/suite/runners/test_runner.hpp"

namespace misfire::suite {

enum class End { never_started, unfinished, passed, wrong, failed, skipped };

// One test's part of a run.
struct TestRun {
  End end = End::never_started;
  std::vector<std::size_t> calls{};        // All that were made while it ran.
  std::set<std::size_t> calls_it_needs{};  // Its own, and those of the set-up that it shares.
  bool touches_a_fake = false;
  std::set<std::string> refusals{};
  bool has_own_faults = false;
  bool has_doubts = false;
  bool met_its_fault = false;

  // Whether it may run outside misfire.
  bool is_harmless() const {
    return end > End::unfinished && !touches_a_fake && refusals.empty() && !has_own_faults;
  }
};

struct DryRun {
  Ledger ledger;
  std::vector<TestRun> tests;
};

struct DryRunSetup {
  Conditions conditions{};
  bool wants_report = false;
  bool has_own_faults = false;
  std::map<std::string, Fault> faults{};  // By test. Each `nth` counts from that test's start.
  const Ledger* fault_free = nullptr;
};

// With no fault, in the scenario's world.
Ledger run_once(const Program& program, const Scenario& scenario, const Stop& stop);

DryRun dry_run(const TestRunner& runner, const std::vector<const Test*>& tests,
               const Scenario& scenario, const Stop& stop, DryRunSetup setup);

}  // namespace misfire::suite
