#pragma once

#include <linux/filter.h>

#include <vector>

#include "harness/subjects/process/program.hpp"

namespace misfire::supervisor {

// The seccomp program that stops a client at its calls on files, and lets all others run at full
// speed. On the simulated clock it also stops at those that involve time, randomness, an address,
// or a new thread or process.
std::vector<sock_filter> make_filter(Clock clock);
// One to add for copies, which stops at calls with process ids.
std::vector<sock_filter> make_filter_for_copies();

}  // namespace misfire::supervisor
