// Keeps --json, --junit and --html from replacing a file that the user needs.
#pragma once

#include <span>

#include "cli/options.hpp"
#include "scenarios/format/scenario.hpp"

namespace misfire {

// Throws InputError if a report flag names an input of this command, another report, or any
// scenario or known-findings file.
void check_report_paths(const Options& options, std::span<const Scenario> scenarios = {});

}  // namespace misfire
