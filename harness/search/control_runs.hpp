// Fault-free runs under other conditions, from which the judge learns what a client's words
// depend on.
#pragma once

#include <functional>

#include "harness/judge/reference.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire {

// For any control but `again`. Nothing if the client then does not end as it did in `fault_free`.
std::optional<Ledger> make_control_run(Control which, const Ledger& fault_free, std::uint64_t seed,
                                       bool on_real_clock,
                                       const std::function<Ledger(const Conditions&)>& run);

}  // namespace misfire
