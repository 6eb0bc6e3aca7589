// The text of a first scenario, with comments, from what one fault-free run showed.
#pragma once

#include <string>

#include "fakes/kit/document.hpp"
#include "harness/history/ledger.hpp"
#include "scenarios/format/scenario.hpp"

namespace misfire {

// `run` is null if there is no client. `keys` and `routes` are written as they are.
std::string starter_scenario(const Scenario& scenario, const Ledger* run, const Secrets& secrets,
                             const Tree& keys, const Tree& routes);

}  // namespace misfire
