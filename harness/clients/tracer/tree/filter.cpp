#include "harness/clients/tracer/tree/filter.hpp"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/fs.h>
#include <linux/fsverity.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <sched.h>
#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <set>

#include "harness/clients/tracer/file_calls/file_calls.hpp"
#include "harness/clients/tracer/thread/pid_map.hpp"
#include "harness/clients/tracer/thread/waits.hpp"
#include "harness/clients/tracer/tree/calls.hpp"
#include "harness/clients/tracer/tree/outside_signals.hpp"

namespace misfire::tracer {
namespace {

using Program = std::vector<sock_filter>;

constexpr sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
constexpr sock_filter trace = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE);
constexpr sock_filter no_such_call = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS);

sock_filter load(std::size_t offset) {
  return BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<std::uint32_t>(offset));
}
sock_filter load_low(int argument) {
  return load(offsetof(seccomp_data, args) + 8 * static_cast<std::size_t>(argument));
}
sock_filter load_high(int argument) {
  return load(offsetof(seccomp_data, args) + 8 * static_cast<std::size_t>(argument) + 4);
}

// Skips `if_so` or `if_not` instructions.
sock_filter equals(long value, std::size_t if_so, std::size_t if_not) {
  return BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<std::uint32_t>(value),
                  static_cast<std::uint8_t>(if_so), static_cast<std::uint8_t>(if_not));
}

Program if_not_null(int argument) {
  return {load_low(argument), equals(0, 0, 2), load_high(argument), equals(0, 1, 0), trace, allow};
}

Program if_positive(int argument) {
  return {load_low(argument), equals(0, 2, 0),
          BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 0x80000000, 1, 0), trace, allow};
}

// A wake leaves junk where a wait has its timeout.
Program if_timed_futex_wait() {
  Program program{load_low(1),
                  BPF_STMT(BPF_ALU | BPF_AND | BPF_K, static_cast<std::uint32_t>(FUTEX_CMD_MASK)),
                  equals(FUTEX_WAKE, 1, 0), equals(FUTEX_WAKE_BITSET, 0, 1), allow};
  for (const auto& instruction : if_not_null(3)) program.push_back(instruction);
  return program;
}

Program if_socket_timeout() {
  return {load_low(1),
          equals(SOL_SOCKET, 0, 6),
          load_low(2),
          equals(SO_RCVTIMEO_OLD, 3, 0),
          equals(SO_SNDTIMEO_OLD, 2, 0),
          equals(SO_RCVTIMEO_NEW, 1, 0),
          equals(SO_SNDTIMEO_NEW, 0, 1),
          trace,
          allow};
}

Program if_one_of(int argument, std::initializer_list<unsigned long> values) {
  Program program{load_low(argument)};
  auto to_trace = values.size();
  for (const auto value : values)
    program.push_back(equals(static_cast<long>(value), to_trace--, 0));
  program.insert(program.end(), {allow, trace});
  return program;
}

Program on_any_bit(int argument, std::uint32_t bits, sock_filter if_so, sock_filter if_not) {
  return {load_low(argument), BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bits, 0, 1), if_so, if_not};
}

Program decision_for(const FileCallKind& kind, bool at_every_call) {
  constexpr unsigned writing_flags = O_WRONLY | O_RDWR | O_CREAT | O_TRUNC;
  if (!at_every_call) {
    if (only_looks(kind)) return {allow};
    if (kind.number == SYS_open || kind.number == SYS_openat)
      return on_any_bit(kind.number == SYS_open ? 1 : 2, writing_flags, trace, allow);
    if (kind.handle == on_status && kind.flags >= 0)
      return on_any_bit(kind.flags, AT_EMPTY_PATH, allow, trace);
  }
  switch (kind.number) {
    case SYS_fcntl:
      return if_one_of(1, {F_GETLK, F_SETLK, F_SETLKW, F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW});
    case SYS_ioctl:
      return if_one_of(
          1, {FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR, FS_IOC_SETVERSION, FS_IOC_ENABLE_VERITY});
    case SYS_sendto:
      return if_not_null(4);
    default:
      return {trace};
  }
}

void add_decision(Program& program, long number, const Program& decision) {
  program.push_back(equals(number, 0, decision.size()));
  program.insert(program.end(), decision.begin(), decision.end());
}

Program decision_for(const SimulatedCall& call) {
  if (call.role == Role::socket_timeout) return if_socket_timeout();
  if (call.role != Role::waits) return {trace};
  if (call.number == SYS_futex) return if_timed_futex_wait();
  const auto& wait = *find_timed_call(call.number);
  return wait.unit == TimedCall::milliseconds ? if_positive(wait.argument)
                                              : if_not_null(wait.argument);
}

void add_simulated_calls(Program& program) {
  for (const auto& call : simulated_calls()) {
    const bool is_on_files =
        std::ranges::count(file_call_kinds(), call.number, &FileCallKind::number) > 0;
    if (call.role != Role::has_ids && !is_on_files)
      add_decision(program, call.number, decision_for(call));
  }
}

}  // namespace

std::vector<sock_filter> make_filter(Clock clock, bool at_every_file_call,
                                     std::span<const long> further_calls) {
  // From setxattrat on, calls may change files in ways that the view does not know. Programs fall
  // back to older ones, as on an older kernel.
  constexpr std::uint32_t first_unknown_call = 463;
  // A 32-bit program is noticed when it starts.
  Program program{load(offsetof(seccomp_data, arch)),
                  equals(AUDIT_ARCH_X86_64, 1, 0),
                  no_such_call,
                  load(offsetof(seccomp_data, nr)),
                  BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, first_unknown_call, 0, 1),
                  no_such_call};
  for (const long number : further_calls) add_decision(program, number, {trace});
  if (clock == Clock::simulated) add_simulated_calls(program);
  // Go sends SIGURG to its own threads all the time, and it ends no process.
  for (const auto& [number, signal] : signalling_calls)
    add_decision(program, number,
                 {load_low(signal), equals(0, 2, 0), equals(SIGURG, 1, 0), trace, allow});
  for (const auto& kind : file_call_kinds())
    add_decision(program, kind.number, decision_for(kind, at_every_file_call));
  // What these do is out of sight. Runtimes fall back to epoll and to openat.
  for (const long number : {SYS_io_uring_setup, SYS_openat2})
    add_decision(program, number, {no_such_call});
  program.push_back(allow);
  return program;
}

std::vector<sock_filter> make_refusals_for_jails() {
  constexpr sock_filter refuse = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM);
  constexpr sock_filter no_such_family =
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EAFNOSUPPORT);
  const auto go_on = load(offsetof(seccomp_data, nr));
  Program program{go_on};
  for (const long number :
       {SYS_mount,      SYS_umount2,         SYS_move_mount,  SYS_mount_setattr,
        SYS_open_tree,  SYS_fsopen,          SYS_fspick,      SYS_chroot,
        SYS_pivot_root, SYS_setns,           SYS_unshare,     SYS_open_by_handle_at,
        SYS_ptrace,     SYS_keyctl,          SYS_add_key,     SYS_request_key,
        SYS_bpf,        SYS_perf_event_open, SYS_userfaultfd, SYS_syslog})
    add_decision(program, number, {refuse});
  // Its flags are out of a filter's sight. Programs fall back to clone.
  add_decision(program, SYS_clone3, {no_such_call});
  add_decision(program, SYS_clone, on_any_bit(0, CLONE_NEWUSER | CLONE_UNTRACED, refuse, go_on));
  add_decision(program, SYS_socket,
               {load_low(0), equals(AF_UNIX, 4, 0), equals(AF_INET, 3, 0), equals(AF_INET6, 2, 0),
                equals(AF_NETLINK, 1, 0), no_such_family});
  return program;
}

std::vector<sock_filter> make_filter_for_opens() {
  return {load(offsetof(seccomp_data, nr)),
          equals(SYS_openat, 0, 3),
          load_low(2),
          equals(O_RDONLY | O_CLOEXEC, 0, 1),
          trace,
          allow};
}

std::vector<sock_filter> make_filter_for_descriptors(const std::vector<long>& calls) {
  Program program{load(offsetof(seccomp_data, nr))};
  for (const long number : calls)
    add_decision(program, number,
                 {load_low(0), BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, 2, 0, 1), trace, allow});
  program.push_back(allow);
  return program;
}

std::vector<sock_filter> make_filter_for_copies(const std::vector<unsigned long long>& code) {
  Program program{load(offsetof(seccomp_data, nr))};
  for (const long number : calls_with_ids())
    program.insert(program.end(), {equals(number, 0, 1), trace});
  program.insert(program.end(), {equals(SYS_openat, 1, 0), allow,
                                 load(offsetof(seccomp_data, instruction_pointer) + 4)});
  std::set<long> upper_halves;
  for (const auto address : code) upper_halves.insert(static_cast<long>(address >> 32));
  for (const long half : upper_halves) program.insert(program.end(), {equals(half, 0, 1), trace});
  program.push_back(allow);
  return program;
}

}  // namespace misfire::tracer
