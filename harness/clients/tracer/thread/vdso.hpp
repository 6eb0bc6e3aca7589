// The simulated clock inside a client. Programs read the time through the vDSO, with no system
// call to stop at, so each one is given a vDSO of misfire's that reads a page which misfire writes.
#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <optional>
#include <span>

#include "harness/clients/process/child.hpp"
#include "harness/clients/tracer/thread/tracee.hpp"
#include "harness/sim/random.hpp"

namespace misfire::tracer {

// One fixed address, so a forked child needs no bookkeeping. Go, the JVM and the sanitizers all
// leave it free.
inline constexpr Word vdso_address = 0x70000000;
inline constexpr Word page_size = 4096;
inline constexpr Word clock_page_address = vdso_address + page_size;
static_assert(workspace_address == clock_page_address + page_size);

// The clock stands still while the client computes. A client that has read it this often without
// a pause is waiting for it to move, and the vDSO then makes a real call.
inline constexpr std::int64_t reads_before_spinning = 10'000;

struct ClockPage {
  std::int64_t nanoseconds = 0;  // The world's time.
  std::int64_t reads_left = reads_before_spinning;
};

// What `clock` reads when the world's time is zero. Nothing for a clock of CPU time, which stays
// real.
std::optional<Duration> clock_origin(int clock);

// Room in a client for the paths and addresses that its calls are pointed at. It is used in a ring,
// so what one thread's call needs is not overwritten until megabytes later.
class Workspace {
 public:
  // Returns the address. Throws BadAddress.
  Word place(const Tracee& tracee, std::string_view bytes);
  // As the `seccomp` call takes it.
  Word place_filter(const Tracee& tracee, std::span<const sock_filter> filter);

 private:
  Word used_ = 0;
};

// These are for the stop that follows a successful exec. They return a signal that arrived
// meanwhile, or 0. The first leaves the program its real clock.
int install_workspace(const Tracee& tracee);
int install_vdso(const Tracee& tracee, Duration now, Random& random);
// To follow either. `filter` is in the workspace, and `signal` is what that returned.
int install_filter(const Tracee& tracee, Word filter, int signal);

}  // namespace misfire::tracer
