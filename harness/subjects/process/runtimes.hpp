// What misfire asks of particular runtimes, through their own variables.
#pragma once

#include <cstdint>
#include <string_view>

#include "harness/subjects/process/child.hpp"

namespace misfire {

// The JVM prints this to standard error because of `tune_runtimes`.
inline constexpr std::string_view note_of_tuning =
    "Picked up JAVA_TOOL_OPTIONS: -XX:-UsePerfData\n";

// For a run on the simulated clock.
void tune_runtimes(Launch& launch, std::uint64_t seed);
// Exit handlers still run, but not the finalizers of what a cycle or an imported module holds.
void shorten_teardown(Launch& launch);

}  // namespace misfire
