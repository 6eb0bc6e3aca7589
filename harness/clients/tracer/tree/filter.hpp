#pragma once

#include <linux/filter.h>

#include <span>
#include <vector>

#include "harness/clients/process/program.hpp"

namespace misfire::tracer {

// The seccomp program that stops a client at its calls on files, and lets all others run at full
// speed. On the simulated clock it also stops at those that involve time, randomness, an address,
// or a new thread or process. Unless `at_every_file_call`, calls that only open a file for reading
// or look at it do not stop, except for a path's status. It always stops at `further_calls`.
std::vector<sock_filter> make_filter(Clock clock, bool at_every_file_call,
                                     std::span<const long> further_calls);
// To go in front of it. It refuses the calls by which a program could change or leave its jail, or
// reach what namespaces do not divide, such as the user's keyring.
std::vector<sock_filter> make_refusals_for_jails();
// One to add to it, which also stops at files opened for reading.
std::vector<sock_filter> make_filter_for_opens();
// One to add, which also stops at these calls on any descriptor but the standard three.
std::vector<sock_filter> make_filter_for_descriptors(const std::vector<long>& calls);
// One to add for copies. It stops at calls with process ids, and at files opened by code near one
// of these addresses. That spares most of the programs that a copy starts.
std::vector<sock_filter> make_filter_for_copies(const std::vector<unsigned long long>& code);

}  // namespace misfire::tracer
