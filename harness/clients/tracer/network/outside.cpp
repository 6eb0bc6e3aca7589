#include "harness/clients/tracer/network/outside.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "harness/base/strings.hpp"
#include "harness/clients/system/proc_files.hpp"
#include "harness/clients/tracer/thread/sleeper.hpp"

namespace misfire::tracer {
namespace {

// `call` is the text of a thread's /proc/PID/syscall.
OutsideConnections::Wait wait_in(const std::string& call, const Tracee& process, int socket) {
  using enum OutsideConnections::Wait;
  long number = -1;
  Word first = 0;
  Word second = 0;
  std::istringstream(call) >> number >> std::hex >> first >> second;
  const auto name = ordinary_wait_name(number).value_or("");
  if (name == "read" || name == "write") return static_cast<int>(first) == socket ? for_it : none;
  if (number == SYS_poll || number == SYS_ppoll) {
    for (Word i = 0; i < second; ++i) {
      if (process.read<pollfd>(first + i * sizeof(pollfd)).fd == socket) return for_it;
    }
  } else if (number == SYS_select || number == SYS_pselect6) {
    const bool in_range = second != 0 && socket < static_cast<int>(first);
    if (in_range && (process.read<std::uint8_t>(second + socket / 8) >> socket % 8 & 1) != 0)
      return for_it;
  } else if (name.starts_with("epoll")) {
    // Event loops watch their idle connections too.
    const auto watched = read_proc(process.proc(fmt::format("fdinfo/{}", static_cast<int>(first))));
    if (contains(watched, fmt::format("tfd: {:8} ", socket))) return among_others;
  }
  return none;
}

}  // namespace

void OutsideConnections::add(const Tracee& owner, Word descriptor) {
  were_made_ = true;
  sockets_.push_back({owner, descriptor, owner.inode_of(descriptor)});
}

bool OutsideConnections::any_is_open() {
  std::erase_if(sockets_, [](const Socket& socket) {
    return socket.owner.inode_of(socket.descriptor) != socket.inode;
  });
  return !sockets_.empty();
}

OutsideConnections::Wait OutsideConnections::wait() const {
  auto plainest = Wait::none;
  for (const auto& [owner, descriptor, inode] : sockets_) {
    std::error_code gone;
    for (std::filesystem::directory_iterator thread(owner.proc("task"), gone), end; thread != end;
         thread.increment(gone)) {
      try {
        plainest = std::max(plainest, wait_in(read_proc(thread->path() / "syscall"), owner,
                                              static_cast<int>(descriptor)));
      } catch (const BadAddress&) {
        continue;  // It has woken meanwhile.
      }
    }
  }
  return plainest;
}

bool OutsideConnections::hold_back(const Jump& jump) {
  // For a peer that the client is waiting for, and for one that it may only have left connected.
  constexpr Duration awaited_peer_timeout = std::chrono::minutes(2);
  constexpr Duration other_peer_timeout = std::chrono::seconds(2);
  const bool stuck = !jump.length && !jump.client_has_ended;
  if (waited_ == Duration::zero()) {
    const auto how = wait();
    const bool is_awaited =
        how == Wait::for_it || (how == Wait::among_others && !jump.fake_owes_a_reply);
    timeout_ = is_awaited && !jump.client_has_ended ? awaited_peer_timeout
                                                    : (stuck ? 5 : 1) * other_peer_timeout;
  }
  if (waited_ < std::min(jump.length.value_or(timeout_), timeout_)) {
    waited_ += step;
    return true;
  }
  if (stuck) throw Unmodelled("a long wait on an allowed address");
  waited_ = {};
  return false;
}

}  // namespace misfire::tracer
