#include "harness/process/supervisor/cycle_counter.hpp"

#include <array>

#include "harness/process/supervisor/vdso.hpp"
#include "harness/text/files.hpp"

namespace misfire::supervisor {

bool supply_cycle_frequency(Syscall& call, const std::string& folder) {
  constexpr auto wanted = std::to_array("/sys/devices/system/cpu/cpu0/tsc_freq_khz");
  if (call.tracee().read<std::array<char, wanted.size()>>(call.argument(1)) != wanted) return false;
  const auto path = folder + "/tsc_freq_khz";
  write_file(path, "3000000\n");
  call.set_argument(1, place_path(call.tracee(), 0, path));
  return true;
}

}  // namespace misfire::supervisor
