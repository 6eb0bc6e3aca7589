#pragma once

#include <string_view>

#include "harness/search/trials.hpp"

namespace misfire {

// Returns the trial with the fewest, simplest faults that still breaks `invariant`, starting from
// one that does. The first `fixed` faults stay as they are.
Trial shrink(const Trials& trials, Trial failing, std::string_view invariant, std::size_t fixed,
             std::size_t own_faults);

}  // namespace misfire
