#include "harness/clients/tracer/thread/waits.hpp"

#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <vector>

#include "harness/clients/tracer/thread/vdso.hpp"

namespace misfire::tracer {
namespace {

using namespace std::chrono_literals;

constexpr long futex_waitv = 449;
constexpr long futex_wait = 455;

constexpr auto table = std::to_array<TimedCall>({
    {SYS_futex, "futex", 3, TimedCall::timespec_pointer, -ETIMEDOUT},
    {SYS_epoll_wait, "epoll_wait", 3, TimedCall::milliseconds},
    {SYS_epoll_pwait, "epoll_pwait", 3, TimedCall::milliseconds},
    {SYS_epoll_pwait2, "epoll_pwait2", 3, TimedCall::timespec_pointer},
    {SYS_poll, "poll", 2, TimedCall::milliseconds},
    {SYS_ppoll, "ppoll", 2, TimedCall::timespec_pointer, 0, true},
    {SYS_select, "select", 4, TimedCall::timeval_pointer, 0, true},
    {SYS_pselect6, "select", 4, TimedCall::timespec_pointer, 0, true},
    {SYS_nanosleep, "sleep", 0, TimedCall::timespec_pointer},
    {SYS_clock_nanosleep, "sleep", 2, TimedCall::timespec_pointer},
    {SYS_rt_sigtimedwait, "sigwait", 2, TimedCall::timespec_pointer, -EAGAIN},
    {SYS_semtimedop, "semop", 3, TimedCall::timespec_pointer, -EAGAIN},
    {futex_waitv, "futex_waitv", 3, TimedCall::unmodelled},
    {futex_wait, "futex_wait", 4, TimedCall::unmodelled},
    {SYS_mq_timedsend, "mq_timedsend", 4, TimedCall::unmodelled},
    {SYS_mq_timedreceive, "mq_timedreceive", 4, TimedCall::unmodelled},
    {SYS_recvmmsg, "recvmmsg", 4, TimedCall::unmodelled},
    {SYS_io_getevents, "io_getevents", 4, TimedCall::unmodelled},
    {SYS_io_pgetevents, "io_pgetevents", 4, TimedCall::unmodelled},
});

bool is_sleep(const TimedCall& kind) {
  return kind.name == "sleep";
}

std::optional<Duration> read_timeout(const TimedCall& kind, const Syscall& call) {
  const auto argument = call.argument(kind.argument);
  switch (kind.unit) {
    case TimedCall::milliseconds:
      if (static_cast<int>(argument) < 0) return std::nullopt;
      return std::chrono::milliseconds(static_cast<int>(argument));
    case TimedCall::timespec_pointer:
      return to_duration(call.tracee().read<timespec>(argument));
    case TimedCall::timeval_pointer:
      return to_duration(call.tracee().read<timeval>(argument));
    case TimedCall::unmodelled:
      break;
  }
  throw Unmodelled(fmt::format("{} with a timeout", kind.name));
}

struct Reference {
  int clock = CLOCK_MONOTONIC;
  bool absolute = false;
};

// Nothing if the call has no timeout after all.
std::optional<Reference> reference_of(const Syscall& call) {
  if (call.number() == SYS_clock_nanosleep) {
    return Reference{call.int_argument(0), (call.argument(1) & TIMER_ABSTIME) != 0};
  }
  if (call.number() != SYS_futex) return Reference{};
  const int command = call.int_argument(1) & FUTEX_CMD_MASK;
  if (command == FUTEX_WAIT) return Reference{};
  if (command == FUTEX_WAIT_BITSET) {
    return Reference{
        (call.argument(1) & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC, true};
  }
  if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2 || command == FUTEX_WAIT_REQUEUE_PI) {
    throw Unmodelled("a priority-inheriting futex with a timeout");
  }
  return std::nullopt;
}

// A program that waits for a whole second, as ssh does for each keep-alive, may round its timeout
// down and spin for the rest. Spinning is slow here, and Linux too lets a long poll run over.
Duration without_a_spin_to_follow(Duration deadline, Duration timeout) {
  const auto next_second = std::chrono::ceil<std::chrono::seconds>(deadline);
  return timeout > 500ms && next_second - deadline < 1ms ? next_second : deadline;
}

void clear_descriptor_sets(const Syscall& entry) {
  const std::vector<char> zeros((static_cast<std::size_t>(entry.int_argument(0)) + 63) / 64 * 8);
  for (const int set : {1, 2, 3}) {
    if (entry.argument(set) != 0)
      entry.tracee().write_bytes(entry.argument(set), zeros.data(), zeros.size());
  }
}

void write_time_left(const Wait& wait, Duration left, bool interrupted) {
  const auto& [kind, entry, deadline] = wait;
  Word address = kind->writes_back ? entry.argument(kind->argument) : 0;
  if (is_sleep(*kind) && interrupted && !reference_of(entry)->absolute)
    address = entry.argument(kind->argument + 1);
  if (address == 0) return;
  try {
    if (kind->unit == TimedCall::timeval_pointer)
      return entry.tracee().write(address, to_timeval(left));
    entry.tracee().write(address, to_timespec(left));
  } catch (const BadAddress&) {
    return;  // The timeout is in read-only memory, which the kernel puts up with too.
  }
}

}  // namespace

std::span<const TimedCall> timed_calls() {
  return table;
}

const TimedCall* find_timed_call(long number) {
  const auto* found = std::ranges::find(table, number, &TimedCall::number);
  return found == table.end() ? nullptr : found;
}

bool Wait::restarted_as(Syscall& call) {
  return call.number() == entry.number() && call.registers().rip == entry.registers().rip &&
         call.registers().rsp == entry.registers().rsp;
}

bool is_a_nap(const Syscall& call) {
  return call.number() == SYS_nanosleep &&
         to_duration(call.tracee().read<timespec>(call.argument(0))).value_or(for_ever) <= 5us;
}

std::optional<Wait> begin_wait(const TimedCall& kind, Syscall& call, Duration now) {
  const auto reference = reference_of(call);
  const auto origin = reference ? clock_origin(reference->clock) : std::nullopt;
  const auto timeout = origin ? read_timeout(kind, call) : std::nullopt;
  if (!timeout || (!reference->absolute && *timeout == 0s)) return std::nullopt;

  Wait wait{&kind, call, reference->absolute ? std::max(now, *timeout - *origin) : now + *timeout};
  if (kind.number == SYS_poll) wait.deadline = without_a_spin_to_follow(wait.deadline, *timeout);
  if (*timeout >= for_ever) wait.deadline = for_ever;
  if (is_sleep(kind)) {
    call.set_number(SYS_pause);
  } else {
    call.set_argument(kind.argument, kind.unit == TimedCall::milliseconds ? ~Word{0} : 0);
  }
  return wait;
}

bool end_wait(const Wait& wait, Syscall& call, Duration now, bool timed_out) {
  const auto& kind = *wait.kind;
  call.set_number(kind.number);
  call.set_argument(kind.argument, wait.entry.argument(kind.argument));
  // If it finished by itself just as it was interrupted, its own result stands.
  const bool interrupted = was_interrupted(call.result());
  if (interrupted) call.set_result(timed_out ? kind.on_timeout : restart_unless_handled);
  if (interrupted && timed_out && kind.name == "select") clear_descriptor_sets(wait.entry);
  write_time_left(wait, std::max<Duration>(0s, wait.deadline - now), interrupted && !timed_out);
  return interrupted && !timed_out;
}

}  // namespace misfire::tracer
