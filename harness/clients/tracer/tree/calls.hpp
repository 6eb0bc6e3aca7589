// The system calls that stop on the simulated clock, and what each is to the supervisor. Both the
// seccomp filter and the handling of a stop are driven by this table and by `file_call_kinds`.
#pragma once

#include <span>

namespace misfire::tracer {

enum class Role {
  reads_clock,
  reads_randomness,
  starts,        // A thread or a process.
  waits,         // It stops only if it has a timeout.
  reports_time,  // Among other things, so the kernel answers and the time is then replaced.
  timer,
  socket_timeout,  // It stops only for those options.
  network,
  cores,    // Which ones a thread may run on.
  has_ids,  // Process ids. It stops only in a copy of a client.
};

struct SimulatedCall {
  long number;
  Role role;
};

std::span<const SimulatedCall> simulated_calls();
const SimulatedCall* find_simulated_call(long number);

}  // namespace misfire::tracer
