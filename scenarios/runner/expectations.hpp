#pragma once

#include "scenarios/format/scenario.hpp"

namespace misfire {

// What a run of the scenario's own faults got wrong about attempts, the answer and the error.
std::vector<std::string> unmet_expectations(const Expectations& expect, const Ledger& run);

}  // namespace misfire
