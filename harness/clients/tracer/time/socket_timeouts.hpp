// SO_RCVTIMEO and SO_SNDTIMEO. The kernel never learns of them, and reads need not be traced: a
// thread that is found asleep on such a socket has been so since the clock last moved.
#pragma once

#include <map>
#include <optional>

#include "harness/clients/tracer/thread/sleeper.hpp"

namespace misfire::tracer {

class SocketTimeouts {
 public:
  // At a call's entry.
  void enter(Syscall& call);
  std::optional<Duration> limit_on(const Tracee& tracee, const BlockedCall& call) const;
  // For a copy of the client: its sockets, by those that they replace.
  void move_to(const std::map<ino_t, ino_t>& new_sockets);

 private:
  std::map<std::pair<ino_t, int>, Duration> timeouts_;  // By socket and option.
};

}  // namespace misfire::tracer
