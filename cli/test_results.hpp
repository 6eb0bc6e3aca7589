// What a suite's search means for each test, for the plugins that report it in their runner.
#pragma once

#include "scenarios/suite/suite.hpp"

namespace misfire {

// A JSON object by each test's name. It has the test's `state`, a `verdict` (pass, fail, known or
// inconclusive), a `text` that tells why, and any `report` of the runner's own.
std::string test_results(const suite::SuiteResult& result, bool verbose);

}  // namespace misfire
