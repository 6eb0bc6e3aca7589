#include "harness/clients/tracer/jail/jail_filter.hpp"

#include <sys/syscall.h>

#include "harness/clients/tracer/jail/jail_users.hpp"
#include "harness/clients/tracer/tree/filter.hpp"

namespace misfire::tracer {

const sock_fprog& jail_filter() {
  static const auto program = [] {
    auto stops = JailUsers::calls();
    stops.insert(stops.end(),
                 {SYS_execve, SYS_execveat, SYS_exit_group, SYS_fstat, SYS_newfstatat, SYS_statx});
    auto all = make_refusals_for_jails();
    for (const auto& step : make_filter(Clock::simulated, /*at_every_file_call=*/false, stops))
      all.push_back(step);
    return all;
  }();
  static const sock_fprog filter{static_cast<unsigned short>(program.size()),
                                 const_cast<sock_filter*>(program.data())};
  return filter;
}

}  // namespace misfire::tracer
