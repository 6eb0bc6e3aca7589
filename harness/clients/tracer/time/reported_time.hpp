// Calls that report the time among other things. The kernel answers, and the time is then replaced.
#pragma once

#include "harness/clients/tracer/thread/tracee.hpp"

namespace misfire::tracer {

// At a call's exit.
void correct_reported_time(const Syscall& entry, Syscall& exit, Duration now);

}  // namespace misfire::tracer
