// What each command does. They return the exit status.
#pragma once

#include <atomic>

#include "cli/options.hpp"

namespace misfire {

namespace exit_status {
inline constexpr int pass = 0;
inline constexpr int fail = 1;
inline constexpr int bad_input = 2;
inline constexpr int inconclusive = 3;
inline constexpr int bug = 4;
}  // namespace exit_status

// check, run and shrink.
int test_client(const Options& options, const std::atomic<bool>& interrupted);
int test_suite(const Options& options, const std::atomic<bool>& interrupted);
int init(const Options& options, const std::atomic<bool>& interrupted);
int reproduce(const Options& options, const std::atomic<bool>& interrupted);
int import_evidence(const Options& options);
int merge(const Options& options);
int serve(const Options& options, const std::atomic<bool>& interrupted);
int list(const Options& options);
int print_schema();

}  // namespace misfire
