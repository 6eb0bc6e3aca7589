// Faults as timelines and findings name them.
#pragma once

#include <string>

#include "misfire/fault.hpp"

namespace misfire {

// Whether the fault is injected into a provider at a time, and not into an operation.
inline bool is_timed(const Fault& fault) {
  return fault.with.contains("at");
}

std::string describe(const Value& value);
std::string describe(const Fault& fault);
std::string describe(const Plan& plan);

}  // namespace misfire
