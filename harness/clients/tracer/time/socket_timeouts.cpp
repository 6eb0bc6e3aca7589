#include "harness/clients/tracer/time/socket_timeouts.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>

namespace misfire::tracer {

void SocketTimeouts::enter(Syscall& call) {
  const auto& tracee = call.tracee();
  // Each option has two numbers, which on 64 bits take the same structure.
  const int option = call.int_argument(2);
  const bool receives = option == SO_RCVTIMEO_OLD || option == SO_RCVTIMEO_NEW;
  const std::pair key(tracee.inode_of(call.argument(0)), receives ? SO_RCVTIMEO : SO_SNDTIMEO);
  if (call.number() == SYS_getsockopt) {
    const auto known = timeouts_.find(key);
    if (known == timeouts_.end() || tracee.read<socklen_t>(call.argument(4)) < sizeof(timeval))
      return;
    tracee.write(call.argument(3), to_timeval(known->second));
    tracee.write(call.argument(4), socklen_t{sizeof(timeval)});
    return call.answer(0);
  }
  if (key.first == 0 || static_cast<socklen_t>(call.argument(4)) < sizeof(timeval)) return;
  const auto timeout = to_duration(tracee.read<timeval>(call.argument(3)));
  if (!timeout) return;
  timeouts_[key] = *timeout;
  if (*timeout == Duration::zero()) timeouts_.erase(key);
  call.answer(0);
}

std::optional<Duration> SocketTimeouts::limit_on(const Tracee& tracee,
                                                 const BlockedCall& call) const {
  const auto name = timeouts_.empty() ? std::nullopt : ordinary_wait_name(call.number);
  if (name != "read" && name != "accept" && name != "write") return std::nullopt;
  const auto known = timeouts_.find(
      {tracee.inode_of(call.first_argument), name == "write" ? SO_SNDTIMEO : SO_RCVTIMEO});
  return known == timeouts_.end() ? std::nullopt : std::optional(known->second);
}

void SocketTimeouts::move_to(const std::map<ino_t, ino_t>& new_sockets) {
  for (const auto& [key, timeout] : std::exchange(timeouts_, {})) {
    if (new_sockets.contains(key.first))
      timeouts_[{new_sockets.at(key.first), key.second}] = timeout;
  }
}

}  // namespace misfire::tracer
