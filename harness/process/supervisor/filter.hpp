#pragma once

#include <linux/filter.h>

#include <vector>

namespace misfire::supervisor {

// The seccomp program that stops a client at the calls that involve time, randomness or an
// address, and lets all others run at full speed.
std::vector<sock_filter> make_filter();

}  // namespace misfire::supervisor
