// When a client may be expected to succeed in spite of a fault.
#pragma once

#include "harness/judge/evidence.hpp"

namespace misfire {

// Whether each fault in `run` was transient and left a safe way on: the request only read, or could
// be repeated without harm, or plainly had no effect.
bool left_a_safe_way_on(const Ledger& run);

// Whether `"succeeds": true` or `--survive` binds the client in `run`. It cannot be held to the
// first under a fault that the search added, if that fault never clears, is a permanent error or
// destroys work.
bool success_demanded(const Rules& rules, const Ledger& run);

}  // namespace misfire
