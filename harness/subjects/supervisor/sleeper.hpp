// Whether a thread is asleep, and in which call, as /proc tells it.
#pragma once

#include <optional>
#include <string>

#include "harness/subjects/process/descriptor.hpp"
#include "harness/subjects/supervisor/tracee.hpp"

namespace misfire::supervisor {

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

  Tracee tracee_;
  Descriptor status_file_;
  Descriptor syscall_file_;
  std::string buffer_;
  std::int64_t switches_ = -1;
  bool ended_ = false;
  BlockedCall call_;
};

// Nothing for a call in which a thread may be waiting for something outside its tree.
std::optional<std::string_view> ordinary_wait_name(long number);

}  // namespace misfire::supervisor
