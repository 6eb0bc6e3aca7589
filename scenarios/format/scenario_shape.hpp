// The scenario format as a shape, built from the tables of faults, operations and invariants.
#pragma once

#include "fakes/kit/shape.hpp"
#include "harness/provider/provider.hpp"

namespace misfire {

Shape plan_shape(const Providers& providers);
Shape scenario_shape(const Providers& providers, const std::vector<std::string>& builtins);

}  // namespace misfire
