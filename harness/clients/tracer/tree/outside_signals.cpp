#include "harness/clients/tracer/tree/outside_signals.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "harness/base/strings.hpp"

namespace misfire::tracer {
namespace {

// One that has ended is out of harm's way, and is no longer traced.
bool is_alive_outside(pid_t process) {
  const auto status = read_proc(Tracee(process).proc("status"));
  const auto state = proc_field(status, "State");
  return !status.empty() && !state.starts_with('Z') && !state.starts_with('X') &&
         parse_integer(proc_field(status, "TracerPid")) != gettid();
}

bool has_a_member_outside(pid_t group) {
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto id = static_cast<pid_t>(parse_integer(entry.path().filename().string()).value_or(0));
    if (id > 0 && getpgid(id) == group && is_alive_outside(id)) return true;
  }
  return false;
}

}  // namespace

bool signals_a_process_outside(const Syscall& call) {
  const auto* kind = std::ranges::find(signalling_calls, call.number(), &SignallingCall::number);
  if (kind == signalling_calls.end() || call.int_argument(kind->signal) == 0) return false;
  const int receiver = call.int_argument(0);
  if (call.number() == SYS_pidfd_send_signal) {
    const auto about = read_proc(call.tracee().proc(fmt::format("fdinfo/{}", receiver)));
    const auto process = parse_integer(proc_field(about, "Pid"));
    return process ? is_alive_outside(static_cast<pid_t>(*process)) : !about.empty();
  }
  if (call.number() != SYS_kill || receiver > 0) return is_alive_outside(receiver);
  // 0 is the caller's own group, which misfire made for the run. -1 is every process.
  return receiver == -1 || (receiver != 0 && has_a_member_outside(-receiver));
}

}  // namespace misfire::tracer
