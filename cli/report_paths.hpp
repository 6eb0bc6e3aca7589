// Keeps a report from replacing a file that the user needs.
#pragma once

#include <span>

#include "cli/options.hpp"
#include "scenarios/format/scenario.hpp"

namespace misfire {

// Throws InputError if a report flag names a file that this command uses otherwise, or one that
// holds anything but an earlier report of the same kind.
void check_report_paths(const Options& options, std::span<const Scenario> scenarios = {});

}  // namespace misfire
