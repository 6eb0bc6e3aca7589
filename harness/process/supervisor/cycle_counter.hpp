// Abseil, and so Node 24 and gRPC, measures the CPU's cycle counter against the clock the first
// time that a lock is contended. Against a simulated clock it never settles, and sleeps for 255 ms
// at a moment that thread order picks. It skips all that if the kernel publishes the frequency, so
// misfire does.
#pragma once

#include <string>

#include "harness/process/supervisor/tracee.hpp"

namespace misfire::supervisor {

// At the entry of an openat. Returns whether it pointed the call at a file in `folder`.
bool supply_cycle_frequency(Syscall& call, const std::string& folder);

}  // namespace misfire::supervisor
