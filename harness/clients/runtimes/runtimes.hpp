// What misfire asks of particular runtimes, through their own variables.
#pragma once

#include <cstdint>
#include <string_view>

#include "harness/clients/process/child.hpp"

namespace misfire {

// The JVM prints this to standard error because of `tune_runtimes`.
inline constexpr std::string_view note_of_tuning =
    "Picked up JAVA_TOOL_OPTIONS: -XX:-UsePerfData\n";

// And this in its place, with the run's folder under its alias, after `have_java_trust`.
inline constexpr std::string_view note_of_trust =
    "Picked up JAVA_TOOL_OPTIONS: -XX:-UsePerfData "
    "\"-Djavax.net.ssl.trustStore=$MISFIRE_FOLDER/roots.jks\"\n";

// How BASH_ENV ends after `have_stacks_told`.
inline constexpr std::string_view shell_adapter = "/misfire-stacks.sh";

// For any run that is traced.
void allow_tracing(Launch& launch);
// For a run on the simulated clock.
void tune_runtimes(Launch& launch, std::uint64_t seed);
void have_java_trust(Launch& launch, const std::string& key_store);
// For a run that records stacks: loads the adapter of each runtime that has one.
void have_stacks_told(Launch& launch);
// For a client that will be copied: it skips what of its exit can have no effect.
void shorten_teardown(Launch& launch);

}  // namespace misfire
