// A connection attempt does not say which request it will carry. So a plan with a fault on one is
// first run without that fault, to learn which attempt to hit.
#pragma once

#include <functional>

#include "harness/faults/injector.hpp"

namespace misfire {

using DryRun = std::function<Ledger(const Plan&, const ConnectTargets&)>;

ConnectTargets connect_targets_of(const Plan& plan, const Ledger& fault_free, const DryRun& run);

}  // namespace misfire
