// Calls that wait with a timeout. The timeout is taken off, so that the kernel blocks until
// something real wakes the thread, or until the supervisor interrupts it at its simulated deadline.
#pragma once

#include <optional>
#include <span>

#include "harness/clients/tracer/thread/tracee.hpp"

namespace misfire::tracer {

struct TimedCall {
  enum Unit { milliseconds, timespec_pointer, timeval_pointer, unmodelled };

  long number;
  std::string_view name;
  int argument;  // The timeout.
  Unit unit;
  long on_timeout = 0;
  bool writes_back = false;  // It leaves the time that is left in the timeout.
};

std::span<const TimedCall> timed_calls();
const TimedCall* find_timed_call(long number);

struct Wait {
  const TimedCall* kind;
  Syscall entry;  // As the client made it.
  Duration deadline;

  // Whether `call` is this wait again, restarted by the kernel.
  bool restarted_as(Syscall& call);
};

// A sleep of a few microseconds, which only lets other threads run.
bool is_a_nap(const Syscall& call);
// At the entry. Nothing if the call does not wait on the simulated clock.
std::optional<Wait> begin_wait(const TimedCall& kind, Syscall& call, Duration now);
// At the exit. Returns whether a signal broke in, so that the call may be restarted.
bool end_wait(const Wait& wait, Syscall& call, Duration now, bool timed_out);

}  // namespace misfire::tracer
