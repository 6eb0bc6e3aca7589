#include "harness/clients/tracer/jail/newcomer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>

#include <csignal>
#include <cstring>

#include "harness/clients/tracer/jail/jail_filter.hpp"

namespace misfire::tracer {
namespace {

std::vector<const char*> as_exec_takes(const std::vector<std::string>& words) {
  std::vector<const char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].c_str();
  return pointers;
}

void reset_signals(bool reaps_orphans) {
  for (int number = 1; number < NSIG; ++number) {
    const bool is_ignored = reaps_orphans && number == SIGCHLD;
    const std::array<long, 4> action{reinterpret_cast<long>(is_ignored ? SIG_IGN : SIG_DFL)};
    bare_call(SYS_rt_sigaction, number, &action, 0, sizeof(long));
  }
  const long none = 0;
  bare_call(SYS_rt_sigprocmask, SIG_SETMASK, &none, 0, sizeof none);
}

}  // namespace

Newcomer::Newcomer(int wanted_pid) {
  start(wanted_pid);
}

Newcomer::Newcomer(const Descriptor& place_for_proc, int last_pid)
    : place_for_proc_(place_for_proc.get()),
      path_of_proc_(fmt::format("/proc/self/fd/{}", place_for_proc_)),
      last_pid_(std::to_string(last_pid)) {
  start(0);
}

Newcomer::~Newcomer() {
  if (has_left()) return;
  kill(pid_, SIGKILL);
  while (!has_left()) baton_.wait_while(baton_.value() == entering ? entering : waiting);
}

void Newcomer::start(int wanted_pid) {
  clone_args arguments{};
  arguments.exit_signal = SIGCHLD;
  arguments.set_tid = wanted_pid > 0 ? reinterpret_cast<__u64>(&wanted_pid) : 0;
  arguments.set_tid_size = wanted_pid > 0 ? 1 : 0;
  pid_ = process_.start(arguments, baton_, live, this);
  if (pid_ < 0 && wanted_pid > 0) return start(0);
  if (pid_ < 0) throw std::system_error(-pid_, std::generic_category(), "starting a process");
  if (baton_.wait_while(preparing) != waiting)
    throw std::system_error(static_cast<int>(-error_), std::generic_category(), "mounting /proc");
}

void Newcomer::let_in(JailCommand command, std::array<int, 3> streams) {
  command_ = std::move(command);
  streams_ = streams;
  argv_ = as_exec_takes(command_.program.argv);
  environment_ = as_exec_takes(command_.environment);
  jail_filter();
  baton_.pass(waiting, entering);
}

// ---- In the new process, which may neither allocate nor set `errno`.

void Newcomer::live(void* self) {
  auto& its = *static_cast<Newcomer*>(self);
  bare_call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  if (its.place_for_proc_ >= 0) its.error_ = its.mount_proc();
  if (its.error_ < 0) bare_call(SYS_exit, 1);
  its.baton_.pass(preparing, waiting);
  its.baton_.wait_while(waiting);
  const auto streams_error = its.take_streams();
  const auto error = streams_error < 0 ? streams_error : its.enter();
  // Until it has its own, descriptor 2 is not the command's.
  for (const char* part : {"exec ", its.command_.program.path.c_str(), ": ",
                           strerrordesc_np(static_cast<int>(-error)), "\n"})
    bare_call(SYS_write, streams_error < 0 ? its.streams_[2] : 2, part, std::strlen(part));
  for (;;) bare_call(SYS_exit, error == -ENOENT ? 127 : 126);
}

long Newcomer::mount_proc() const {
  const auto mounted = bare_call(SYS_mount, "proc", path_of_proc_.c_str(), "proc",
                                 MS_NOSUID | MS_NODEV | MS_NOEXEC, 0);
  const auto file = bare_call(SYS_openat, place_for_proc_, "../proc/sys/kernel/ns_last_pid",
                              O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
  bare_call(SYS_write, file, last_pid_.data(), last_pid_.size());
  bare_call(SYS_close, file);
  return mounted;
}

long Newcomer::take_streams() const {
  if (const auto error = bare_call(SYS_unshare, CLONE_FILES); error < 0) return error;
  for (int number = 0; number < 3; ++number) {
    if (const auto error = bare_call(SYS_dup2, streams_[number], number); error < 0) return error;
  }
  return bare_call(SYS_close_range, 3, ~0U, 0);
}

long Newcomer::enter() const {
  bare_call(SYS_setsid);
  if (command_.on_terminal) bare_call(SYS_ioctl, 0, TIOCSCTTY, 0);
  bare_call(SYS_umask, 022);
  reset_signals(/*reaps_orphans=*/command_.program.path == stand_in_path);
  if (const auto error = bare_call(SYS_chdir, command_.folder.c_str()); error < 0) return error;
  if (const auto error = bare_call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &jail_filter());
      error < 0)
    return error;
  return bare_call(SYS_execve, command_.program.path.c_str(), argv_.data(), environment_.data());
}

}  // namespace misfire::tracer
