// Whether a thread is asleep, and in which call, as /proc tells it.
#pragma once

#include <optional>
#include <string>

#include "harness/clients/system/descriptor.hpp"
#include "harness/clients/tracer/thread/tracee.hpp"

namespace misfire::tracer {

struct BlockedCall {
  long number = -1;
  Word first_argument = 0;
};

class Sleeper {
 public:
  explicit Sleeper(Tracee tracee) : tracee_(tracee) {}

  // The first pass of the idle test: whether it is asleep now.
  bool asleep(bool stays_stopped);
  // The second: whether it has stayed so, without running in between. If all threads pass both,
  // there was a moment at which all slept, and only misfire can wake one after that.
  bool still_asleep(bool stays_stopped);

  // As of the last test.
  const BlockedCall& call() const { return call_; }
  bool ended() const { return ended_; }
  std::int64_t switches() const { return switches_; }

 private:
  std::string_view read(Descriptor& file, std::string_view name);
  bool read_status(bool stays_stopped);
  // How often it has been given a CPU. 0 if the kernel does not count that.
  std::int64_t read_turns();

  Tracee tracee_;
  Descriptor status_file_;
  Descriptor syscall_file_;
  Descriptor stat_file_;
  Descriptor turns_file_;
  std::string buffer_;
  std::int64_t turns_ = 0;
  // It has not run since it passed both. Most threads have not, and their status is slow to read.
  bool has_not_run_ = false;
  bool was_running_ = false;
  std::int64_t switches_ = -1;
  bool ended_ = false;
  BlockedCall call_;
};

// Nothing for a call in which a thread may be waiting for something outside its tree.
std::optional<std::string_view> ordinary_wait_name(long number);

}  // namespace misfire::tracer
