#include "harness/clients/tracer/tree/calls.hpp"

#include <sys/syscall.h>

#include <algorithm>
#include <vector>

#include "harness/clients/tracer/thread/pid_map.hpp"
#include "harness/clients/tracer/thread/waits.hpp"

namespace misfire::tracer {

std::span<const SimulatedCall> simulated_calls() {
  static const auto table = [] {
    std::vector<SimulatedCall> calls;
    const auto add = [&](Role role, const std::vector<long>& numbers) {
      for (const long number : numbers) calls.push_back({number, role});
    };
    for (const auto& call : timed_calls()) add(Role::waits, {call.number});
    add(Role::reads_clock, {SYS_clock_gettime, SYS_gettimeofday, SYS_time});
    add(Role::reads_randomness, {SYS_getrandom});
    add(Role::starts, {SYS_clone3, SYS_clone, SYS_fork, SYS_vfork});
    add(Role::reports_time, {SYS_times, SYS_sysinfo, SYS_adjtimex, SYS_clock_adjtime});
    add(Role::timer, {SYS_alarm, SYS_setitimer, SYS_getitimer, SYS_timer_create, SYS_timer_settime,
                      SYS_timer_gettime, SYS_timer_delete, SYS_timerfd_create, SYS_timerfd_settime,
                      SYS_timerfd_gettime});
    add(Role::socket_timeout, {SYS_setsockopt, SYS_getsockopt});
    add(Role::network, {SYS_bind, SYS_listen, SYS_connect, SYS_sendto, SYS_sendmsg, SYS_sendmmsg});
    add(Role::cores, {SYS_sched_getaffinity, SYS_sched_setaffinity});
    add(Role::has_ids, calls_with_ids());
    return calls;
  }();
  return table;
}

const SimulatedCall* find_simulated_call(long number) {
  const auto calls = simulated_calls();
  const auto found = std::ranges::find(calls, number, &SimulatedCall::number);
  return found == calls.end() ? nullptr : &*found;
}

}  // namespace misfire::tracer
