#pragma once

#include <string>

#include "harness/judge/reference.hpp"

namespace misfire {

// Covers the timeline to the millisecond, every reply and the claims. Tokens that the client
// generated are masked, because not every runtime's randomness can be seeded.
// With a `reference`, ids in the answer count unless they vary between fault-free runs.
std::string trace_hash(const Ledger& ledger, const Reference* reference = nullptr);

}  // namespace misfire
