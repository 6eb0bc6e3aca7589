#include "harness/clients/tracer/thread/pid_map.hpp"

#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "harness/base/strings.hpp"
#include "harness/clients/run/run_context.hpp"

namespace misfire::tracer {
namespace {

// Each call with the index of an argument that is an id.
constexpr auto id_arguments = std::to_array<std::pair<long, int>>({
    {SYS_kill, 0},
    {SYS_tkill, 0},
    {SYS_tgkill, 0},
    {SYS_tgkill, 1},
    {SYS_rt_sigqueueinfo, 0},
    {SYS_rt_tgsigqueueinfo, 0},
    {SYS_rt_tgsigqueueinfo, 1},
    {SYS_pidfd_open, 0},
    {SYS_getpgid, 0},
    {SYS_setpgid, 0},
    {SYS_setpgid, 1},
    {SYS_getsid, 0},
    {SYS_getpriority, 1},
    {SYS_setpriority, 1},
    {SYS_sched_getaffinity, 0},
    {SYS_sched_setaffinity, 0},
    {SYS_sched_getparam, 0},
    {SYS_sched_getscheduler, 0},
    {SYS_sched_setscheduler, 0},
});

}  // namespace

std::vector<long> calls_with_ids() {
  std::vector<long> numbers{SYS_getpid, SYS_gettid, SYS_getppid};
  for (const auto& [number, argument] : id_arguments) {
    if (numbers.back() != number) numbers.push_back(number);
  }
  return numbers;
}

pid_t PidMap::first_id_of(pid_t real) const {
  const auto found = first_by_real_.find(real);
  return found == first_by_real_.end() ? real : found->second;
}

pid_t PidMap::real_id_of(pid_t first) const {
  for (const auto& [real, known_as] : first_by_real_) {
    // A negative one names a process group.
    if (known_as == first || -known_as == first) return first < 0 ? -real : real;
  }
  return first;
}

bool PidMap::enter(Syscall& call, pid_t process) const {
  const auto number = call.number();
  if (number == SYS_getpid) call.answer(first_id_of(process));
  if (number == SYS_gettid) call.answer(first_id_of(call.tracee().id()));
  if (number == SYS_getppid) {
    const auto parent = parse_integer(proc_field(read_proc(call.tracee().proc("status")), "PPid"));
    call.answer(first_id_of(static_cast<pid_t>(parent.value_or(0))));
  }
  bool changed = false;
  for (const auto& [concerned, argument] : id_arguments) {
    if (concerned != number) continue;
    const auto real = real_id_of(call.int_argument(argument));
    if (real == call.int_argument(argument)) continue;
    call.set_argument(argument, static_cast<Word>(real));
    changed = true;
  }
  return changed;
}

void PidMap::check_path(const std::string& path) const {
  if (first_by_real_.empty() || !path.starts_with("/proc/")) return;
  for (const auto part : split(path, '/')) {
    const auto id = static_cast<pid_t>(parse_integer(part).value_or(0));
    if (real_id_of(id) != id) throw SnapshotError("the client looks itself up in /proc by its id");
  }
}

void PidMap::check_new(pid_t real) const {
  if (real_id_of(real) != real) throw SnapshotError("a new thread got the id of an old one");
}

}  // namespace misfire::tracer
