// From a command line to the scenarios that it means.
#pragma once

#include <vector>

#include "cli/options.hpp"
#include "scenarios/format/scenario.hpp"

namespace misfire {

// Both throw InputError.
void apply_options(const Options& options, Scenario& scenario);
std::vector<Scenario> load_scenarios(const Options& options);

std::shared_ptr<const Subject> subject_of(const Scenario& scenario);

}  // namespace misfire
