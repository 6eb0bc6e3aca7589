// One search over all the tests of a suite.
#pragma once

#include "scenarios/suite/survey.hpp"

namespace misfire::suite {

struct TestResult {
  TestState state;
  Outcome outcome;  // Of its own search, or else only its doubts and warnings.
  std::string report;
  std::set<std::size_t> covered_by{};  // The tests whose searches stand for its own.
};

struct SuiteResult {
  Outcome whole;
  std::vector<TestResult> tests{};            // With their names as they are.
  std::map<std::string, Scenario> to_save{};  // For each test that was searched.
};

// The scenario's client is the runner. Throws InputError, and what `Stop` does until the tests
// have been listed.
SuiteResult search_suite(const Scenario& scenario, const SuiteOptions& options);
// For a scenario that names its test.
Program program_of_test(const Scenario& scenario, const Stop& stop);

}  // namespace misfire::suite
