// Keeps a run's signals inside it. A clean-up such as `pkill -f worker` would otherwise end the
// user's own programs, and those of the runs beside this one.
#pragma once

#include <sys/syscall.h>

#include <array>

#include "harness/clients/tracer/thread/tracee.hpp"

namespace misfire::tracer {

struct SignallingCall {
  long number;
  int signal;  // The index of that argument. The first names the receiver.
};

inline constexpr auto signalling_calls = std::to_array<SignallingCall>({
    {SYS_kill, 1},
    {SYS_tkill, 1},
    {SYS_tgkill, 2},
    {SYS_rt_sigqueueinfo, 1},
    {SYS_rt_tgsigqueueinfo, 2},
    {SYS_pidfd_send_signal, 1},
});

// At a call's entry, with real ids in its arguments. A process is outside unless the calling thread
// of misfire traces it.
bool signals_a_process_outside(const Syscall& call);

}  // namespace misfire::tracer
