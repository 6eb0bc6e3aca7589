#include "harness/subjects/supervisor/cycle_counter.hpp"

#include <linux/seccomp.h>
#include <sys/syscall.h>

#include <array>

#include "harness/base/files.hpp"
#include "harness/subjects/supervisor/filter.hpp"
#include "harness/subjects/supervisor/vdso.hpp"

namespace misfire::supervisor {

void begin_watching_opens(Syscall& call) {
  const auto filter = make_filter_for_opens();
  // The slot for the path is free until then. It takes a `sock_fprog`, and then the program.
  const auto header = place_path(call.tracee(), 0, "");
  const auto program = header + sizeof(sock_fprog);
  call.tracee().write(header, std::array<Word, 2>{filter.size(), program});
  call.tracee().write_bytes(program, filter.data(), filter.size() * sizeof(sock_filter));
  call.set_number(SYS_seccomp);
  call.set_argument(0, SECCOMP_SET_MODE_FILTER);
  call.set_argument(1, 0);
  call.set_argument(2, header);
}

bool supply_cycle_frequency(Syscall& call, const std::string& folder) {
  constexpr auto wanted = std::to_array("/sys/devices/system/cpu/cpu0/tsc_freq_khz");
  if (call.tracee().read<std::array<char, wanted.size()>>(call.argument(1)) != wanted) return false;
  const auto path = folder + "/tsc_freq_khz";
  write_file(path, "3000000\n");
  call.set_argument(1, place_path(call.tracee(), 0, path));
  return true;
}

}  // namespace misfire::supervisor
