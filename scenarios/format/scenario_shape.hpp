// The scenario format as a shape, built from the tables of faults, operations and invariants.
#pragma once

#include "harness/wire/provider.hpp"
#include "scenarios/format/shape.hpp"

namespace misfire {

Shape world_shape();
Shape plan_shape(const Providers& providers);
Shape scenario_shape(const Providers& providers, const std::vector<std::string>& builtins);

}  // namespace misfire
