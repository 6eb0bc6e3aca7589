// The simulated clock inside a client. Programs read the time through the vDSO, with no system
// call to stop at, so each one is given a vDSO of misfire's that reads a page which misfire writes.
#pragma once

#include <cstdint>
#include <optional>

#include "harness/sim/random.hpp"
#include "harness/subjects/supervisor/tracee.hpp"

namespace misfire::supervisor {

// One fixed address, so a forked child needs no bookkeeping. Go, the JVM and the sanitizers all
// leave it free.
inline constexpr Word vdso_address = 0x70000000;
inline constexpr Word page_size = 4096;
inline constexpr Word clock_page_address = vdso_address + page_size;
// Where a client that is being copied runs misfire's calls. It costs nothing until then.
inline constexpr Word workspace_address = clock_page_address + page_size;
inline constexpr Word workspace_size = Word{4} << 20;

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

// The rest of the clock's page holds paths for rewritten calls to point to. Returns the address.
// Two more slots follow these, for the files that stand in for the machine's own.
inline constexpr std::size_t path_slots = 13;
Word place_path(const Tracee& tracee, std::size_t slot, const std::string& path);

// At the stop that follows a successful exec. Returns a signal that arrived meanwhile, or 0.
int install_vdso(const Tracee& tracee, Duration now, Random& random);

}  // namespace misfire::supervisor
