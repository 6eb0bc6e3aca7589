#pragma once

#include <linux/filter.h>

#include <vector>

#include "harness/subjects/process/clocks.hpp"

namespace misfire::supervisor {

// The seccomp program that stops a client at the calls that involve time, randomness, an
// address, a new thread or process, or a file to change, and lets all others run at full speed.
std::vector<sock_filter> make_filter(ExtraStops extra);
// One to add to it, which also stops at files opened for reading.
std::vector<sock_filter> make_filter_for_opens();
// One to add for copies. It stops at calls with process ids, and at files opened by code near one
// of these addresses. That spares most of the programs that a copy starts.
std::vector<sock_filter> make_filter_for_copies(const std::vector<unsigned long long>& code);

}  // namespace misfire::supervisor
