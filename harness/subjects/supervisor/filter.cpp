#include "harness/subjects/supervisor/filter.hpp"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <set>

#include "harness/subjects/supervisor/file_writes.hpp"
#include "harness/subjects/supervisor/first_ids.hpp"
#include "harness/subjects/supervisor/reported_time.hpp"
#include "harness/subjects/supervisor/waits.hpp"

namespace misfire::supervisor {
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

Program if_any_bit(int argument, std::uint32_t bits) {
  return {load_low(argument), BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bits, 0, 1), trace, allow};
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

}  // namespace

std::vector<sock_filter> make_filter(ExtraStops extra) {
  // A 32-bit program is noticed when it starts.
  Program program{load(offsetof(seccomp_data, arch)), equals(AUDIT_ARCH_X86_64, 1, 0), allow,
                  load(offsetof(seccomp_data, nr))};
  const auto on = [&](long number, const Program& decision) {
    program.push_back(equals(number, 0, decision.size()));
    program.insert(program.end(), decision.begin(), decision.end());
  };
  for (const auto& call : timed_calls()) {
    on(call.number, call.number == SYS_futex               ? if_timed_futex_wait()
                    : call.unit == TimedCall::milliseconds ? if_positive(call.argument)
                                                           : if_not_null(call.argument));
  }
  for (const long number :
       {SYS_clock_gettime,   SYS_gettimeofday,    SYS_time,         SYS_getrandom,
        SYS_alarm,           SYS_setitimer,       SYS_getitimer,    SYS_timer_create,
        SYS_timer_settime,   SYS_timer_gettime,   SYS_timer_delete, SYS_timerfd_create,
        SYS_timerfd_settime, SYS_timerfd_gettime, SYS_connect,      SYS_bind,
        SYS_listen,          SYS_sendmsg,         SYS_sendmmsg,     SYS_clone3}) {
    on(number, {trace});
  }
  for (const long number : calls_that_report_time()) on(number, {trace});
  for (const long number :
       {SYS_creat, SYS_openat2, SYS_rename, SYS_renameat, SYS_renameat2, SYS_link, SYS_linkat}) {
    on(number, {trace});
  }
  on(SYS_open, extra.at_reads ? Program{trace} : if_any_bit(1, writing_flags));
  on(SYS_openat, extra.at_reads ? Program{trace} : if_any_bit(2, writing_flags));
  for (const long number : {SYS_clone, SYS_fork, SYS_vfork}) on(number, {trace});
  for (const long number : calls_that_change_names()) on(number, {trace});
  if (extra.at_exec) on(SYS_execve, {trace});
  on(SYS_sendto, if_not_null(4));
  on(SYS_setsockopt, if_socket_timeout());
  on(SYS_getsockopt, if_socket_timeout());
  // Its timeouts and connections are out of sight. Runtimes fall back to epoll.
  on(SYS_io_uring_setup, {no_such_call});
  program.push_back(allow);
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

}  // namespace misfire::supervisor
