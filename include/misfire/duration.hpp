#pragma once

#include <chrono>

namespace misfire {

/// A span of simulated time, or a moment counted from the start of a run.
using Duration = std::chrono::nanoseconds;

}  // namespace misfire
