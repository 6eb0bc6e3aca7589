// What a process has in its memory, and whose code a thread is in.
#pragma once

#include <string>
#include <vector>

#include "harness/clients/tracer/thread/tracee.hpp"

namespace misfire::tracer {

struct Mapping {
  Word start = 0;
  Word end = 0;
  std::string permissions;
  Word offset = 0;
  std::string name;
  bool left_out_of_forks = false;
};

std::vector<Mapping> mappings_of(const Tracee& process);

// The file name of the library or program that led a thread to its call. The call itself is nearly
// always made by the C library, so this looks for the nearest return address outside that. It does
// not unwind, and so can be misled by one that an earlier call left.
std::string library_of(const user_regs_struct& thread, const Tracee& process,
                       const std::vector<Mapping>& mappings);

}  // namespace misfire::tracer
