// Abseil, and so Node 24 and gRPC, measures the CPU's cycle counter against the clock the first
// time that a lock is contended. Against a simulated clock it never settles, and sleeps for 255 ms
// at a moment that thread order picks. It skips all that if the kernel publishes the frequency, so
// misfire does.
#pragma once

#include <string>

#include "harness/subjects/supervisor/tracee.hpp"

namespace misfire::supervisor {

// Stopping at each open costs Python a tenth of its start-up, and only threads contend. So at the
// entry of a program's first clone, this turns the call into one that adds those stops.
void begin_watching_opens(Syscall& call);

// At the entry of an openat. Returns whether it pointed the call at a file in `folder`.
bool supply_cycle_frequency(Syscall& call, const std::string& folder);

}  // namespace misfire::supervisor
