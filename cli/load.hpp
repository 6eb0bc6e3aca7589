// From a command line to the scenarios and the search that it means.
#pragma once

#include <vector>

#include "cli/options.hpp"
#include "cli/progress.hpp"
#include "harness/search/search.hpp"
#include "scenarios/format/scenario.hpp"

namespace misfire {

Surroundings surroundings_of(const Options& options);
// Both throw InputError.
void apply_options(const Options& options, Scenario& scenario);
std::vector<Scenario> load_scenarios(const Options& options);

std::shared_ptr<const ClientUnderTest> subject_of(const Scenario& scenario, const Stop& stop);
// For a command line with an upstream.
void announce_runs(std::string_view count, const Options& options, const Progress& progress);
// The result refers to `options` and `progress`.
SearchOptions search_options(const Options& options, const Scenario& scenario, Progress& progress);
std::vector<std::string> replay_flags(const Options& options);

}  // namespace misfire
