#pragma once

#include <linux/filter.h>

#include <vector>

namespace misfire::supervisor {

// The seccomp program that stops a client at the calls that involve time, randomness, an
// address, a new thread or a file to write, and lets all others run at full speed.
std::vector<sock_filter> make_filter();
// One to add to it, which also stops at files opened for reading.
std::vector<sock_filter> make_filter_for_opens();

}  // namespace misfire::supervisor
