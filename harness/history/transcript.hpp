// A timeline with all that was said: bodies, each program in a guest, and what the client printed.
#pragma once

#include "harness/history/timeline.hpp"

namespace misfire {

std::vector<Event> transcript(const Ledger& ledger);

}  // namespace misfire
