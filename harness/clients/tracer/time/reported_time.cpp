#include "harness/clients/tracer/time/reported_time.hpp"

#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/timex.h>
#include <unistd.h>

#include "harness/clients/tracer/thread/vdso.hpp"

namespace misfire::tracer {
namespace {

using namespace std::chrono_literals;

void correct_timex(const Tracee& tracee, Word address, Duration time) {
  auto state = tracee.read<timex>(address);
  state.time = to_timeval(time);
  if ((state.status & STA_NANO) != 0) state.time.tv_usec = (time % 1s).count();
  tracee.write(address, state);
}

}  // namespace

void correct_reported_time(const Syscall& entry, Syscall& exit, Duration now) {
  if (exit.result() < 0) return;
  const auto since_boot = *clock_origin(CLOCK_BOOTTIME) + now;
  const auto wall_time = *clock_origin(CLOCK_REALTIME) + now;
  if (entry.number() == SYS_times) {
    exit.set_result(since_boot / (Duration(1s) / sysconf(_SC_CLK_TCK)));
  } else if (entry.number() == SYS_sysinfo) {
    entry.tracee().write(entry.argument(0) + offsetof(struct sysinfo, uptime),
                         long{since_boot / 1s});
  } else if (entry.number() == SYS_adjtimex) {
    correct_timex(entry.tracee(), entry.argument(0), wall_time);
  } else if (entry.int_argument(0) == CLOCK_REALTIME) {
    correct_timex(entry.tracee(), entry.argument(1), wall_time);
  }
}

}  // namespace misfire::tracer
