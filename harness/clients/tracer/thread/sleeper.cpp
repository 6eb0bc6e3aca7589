#include "harness/clients/tracer/thread/sleeper.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <cstdlib>

#include "harness/base/strings.hpp"
#include "harness/clients/tracer/thread/waits.hpp"

namespace misfire::tracer {

// Empty if the thread is gone.
std::string_view Sleeper::read(Descriptor& file, std::string_view name) {
  if (!file) {
    const auto path = tracee_.proc(fmt::format("task/{}/{}", tracee_.id(), name));
    file = opened(open(path.c_str(), O_RDONLY | O_CLOEXEC), "watching the client's threads");
  }
  buffer_.resize(8192);
  const auto size = static_cast<std::size_t>(
      std::max<ssize_t>(0, pread(file.get(), buffer_.data(), buffer_.size() - 1, 0)));
  buffer_[size] = '\0';
  return {buffer_.data(), size};
}

std::int64_t Sleeper::read_turns() {
  const auto line = read(turns_file_, "schedstat");
  return parse_integer(trim(line.substr(line.rfind(' ') + 1))).value_or(0);
}

bool Sleeper::asleep(bool stays_stopped) {
  const auto before = std::exchange(turns_, read_turns());
  has_not_run_ = has_not_run_ && turns_ == before;
  if (has_not_run_) return true;
  // This takes a quarter of the time that the status does.
  if (was_running_ && read(syscall_file_, "syscall").starts_with("running")) return false;
  was_running_ = !read_status(stays_stopped);
  return !was_running_;
}

bool Sleeper::read_status(bool stays_stopped) {
  const auto status = read(status_file_, "status");
  const auto state = proc_field(status, "State");
  switches_ = parse_integer(proc_field(status, "voluntary_ctxt_switches")).value_or(0) +
              parse_integer(proc_field(status, "nonvoluntary_ctxt_switches")).value_or(0);
  ended_ = state.starts_with('Z');
  return state.starts_with('S') || ended_ || (stays_stopped && state.starts_with('t'));
}

bool Sleeper::still_asleep(bool stays_stopped) {
  if (has_not_run_) {
    // One that has been woken may still be waiting for its turn.
    const auto stat = read(stat_file_, "stat");
    has_not_run_ = !stat.substr(stat.rfind(')') + 1).starts_with(" R") && read_turns() == turns_;
    return has_not_run_;
  }
  // The kernel answers only once the thread is off its CPU, which the state alone does not show.
  const auto line = read(syscall_file_, "syscall");
  if (line.starts_with("running")) return false;
  char* rest = nullptr;
  call_.number = line.empty() ? -1 : std::strtol(line.data(), &rest, 10);
  call_.first_argument = line.empty() ? 0 : std::strtoull(rest, nullptr, 16);
  const auto before = switches_;
  if (!read_status(stays_stopped) || switches_ != before) return false;
  has_not_run_ = turns_ != 0 && read_turns() == turns_;
  return true;
}

std::optional<std::string_view> ordinary_wait_name(long number) {
  switch (number) {
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_splice:
      return "read";
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
      return "write";
    case SYS_accept:
    case SYS_accept4:
      return "accept";
    case SYS_wait4:
    case SYS_waitid:
      return "wait";
    case SYS_pause:
    case SYS_rt_sigsuspend:
      return "sleep";
    // The kernel resumes a poll, a sleep or a timed futex wait under this number. The last two
    // never reach it with their timeouts.
    case SYS_restart_syscall:
      return "poll";
    case -1:
    case SYS_exit:
      return "no call";
    default:
      const auto* timed = find_timed_call(number);
      return timed != nullptr && timed->unit != TimedCall::unmodelled ? std::optional(timed->name)
                                                                      : std::nullopt;
  }
}

}  // namespace misfire::tracer
