#pragma once

#include <string>

#include "harness/history/ledger.hpp"

namespace misfire {

// Covers the timeline to the millisecond, every reply and the claims. Tokens that the client
// generated are masked, because not every runtime's randomness can be seeded.
std::string trace_hash(const Ledger& ledger);

}  // namespace misfire
