// What misfire asks of particular runtimes, through their own variables.
#pragma once

#include <cstdint>

#include "harness/subjects/process/child.hpp"

namespace misfire {

// For a run on the simulated clock.
void tune_runtimes(Launch& launch, std::uint64_t seed);
// Exit handlers still run, but finalizers of objects in reference cycles do not.
void shorten_teardown(Launch& launch);

}  // namespace misfire
