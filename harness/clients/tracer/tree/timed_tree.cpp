#include "harness/clients/tracer/tree/timed_tree.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "harness/base/strings.hpp"
#include "harness/clients/system/cores.hpp"
#include "harness/clients/tracer/thread/vdso.hpp"

namespace misfire::tracer {
namespace {

using namespace std::chrono_literals;

// Some programs test "now is past the deadline", and would spin for ever on a clock that stood
// exactly on it.
constexpr Duration overshoot = 1us;

std::string program_name(const Tracee& tracee) {
  const auto command_line = read_proc(tracee.proc("cmdline"));
  // A daemon may have put its state after its name, as in "ssh: /tmp/control [mux]".
  const auto path = std::string_view(command_line.c_str()).substr(0, command_line.find(": "));
  return printable(path.substr(path.rfind('/') + 1), 40);
}

[[noreturn]] void unavailable(std::string_view what, int error) {
  throw CannotTrace(what, error);
}

// Some containers allow ptrace, but not all that goes with it.
void check_access_to(const Tracee& client) {
  // It is still a copy of misfire, so it has this variable too.
  static char byte = 0;
  char copy = 0;
  const iovec local{&copy, 1};
  const iovec remote{&byte, 1};
  if (process_vm_readv(client.id(), &local, 1, &remote, 1, 0) < 0)
    unavailable("process_vm_readv", errno);
  if (process_vm_writev(client.id(), &local, 1, &remote, 1, 0) < 0)
    unavailable("process_vm_writev", errno);
  if (!opened(open(client.proc("syscall").c_str(), O_RDONLY | O_CLOEXEC), "reading /proc"))
    unavailable("/proc/PID/syscall", errno);
}

}  // namespace

void TimedTree::attach_to(pid_t process) {
  // First, because a process that is traced cannot be reaped without the supervisor's destructor.
  check_access_to(Tracee(process));
  if (!seize(Tracee(process))) unavailable("ptrace", errno);
}

TimedTree::Thread& TimedTree::add_root(pid_t process, std::string_view name) {
  share_cores_with(process);
  auto& first = threads_.try_emplace(process, process).first->second;
  first.process = process;
  first.random.emplace(seed_, name);
  return first;
}

bool TimedTree::all_fell_asleep() {
  adopt_orphans();
  const auto asleep = [&](auto& entry) {
    last_busy_ = entry.first;
    return entry.second.sleeper.asleep(entry.second.job_stopped || entry.second.kept_at_entry);
  };
  // The thread that was busy last time most likely still is.
  if (const auto suspect = threads_.find(last_busy_);
      suspect != threads_.end() && !asleep(*suspect))
    return false;
  if (!std::ranges::all_of(threads_, asleep)) return false;
  last_busy_ = 0;
  return true;
}

bool TimedTree::all_stayed_asleep() {
  const auto still_asleep = [](auto& entry) {
    return entry.second.sleeper.still_asleep(entry.second.job_stopped ||
                                             entry.second.kept_at_entry);
  };
  return std::ranges::all_of(threads_, still_asleep) && !process_is_exiting();
}

// A thread may also read the clock while it waits for a busy one, as Go's collector does. One look
// is not enough, since the busy one may have just finished.
bool TimedTree::spinners_wait_for_the_clock() {
  constexpr int most_spins_in_company = 256;
  const bool alone = std::ranges::all_of(threads_, [&](auto& entry) {
    auto& [id, thread] = entry;
    return may_be_spinning_.contains(id) ||
           thread.sleeper.asleep(thread.job_stopped || thread.kept_at_entry);
  });
  if (!alone) ++spins_in_company_;
  return (std::exchange(spinners_were_alone_, alone) && alone) ||
         spins_in_company_ > most_spins_in_company;
}

void TimedTree::note_idleness() {
  spin_step_ = {};
  spins_in_company_ = 0;
  spinners_were_alone_ = false;
  may_be_spinning_.clear();
  clock_calls_ = 0;
  time_socket_calls();
}

// A main thread may end before the others. But if none of them is known, it is held up by one that
// was killed at birth, and its parent is about to wake.
bool TimedTree::process_is_exiting() const {
  return std::ranges::any_of(threads_, [&](const auto& zombie) {
    return zombie.second.sleeper.ended() && std::ranges::none_of(threads_, [&](const auto& other) {
             return other.second.process == zombie.second.process && !other.second.sleeper.ended();
           });
  });
}

std::uint64_t TimedTree::signals_caught_by(const Tracee& thread) {
  const std::string caught(proc_field(read_proc(thread.proc("status")), "SigCgt"));
  return std::strtoull(caught.c_str(), nullptr, 16);
}

Duration TimedTree::cpu_time() const {
  std::int64_t ticks = 0;
  for (const auto& [id, thread] : threads_) {
    if (id != thread.process) continue;
    // After the name in brackets, the 12th to 15th fields are utime, stime, cutime and cstime.
    const auto line = read_proc(thread.tracee.proc("stat"));
    const auto fields = split(std::string_view(line).substr(line.rfind(')') + 1), ' ');
    for (std::size_t i = 12; i < std::min<std::size_t>(16, fields.size()); ++i)
      ticks += parse_integer(fields[i]).value_or(0);
  }
  return ticks * Duration(1s) / sysconf(_SC_CLK_TCK);
}

void TimedTree::time_socket_calls() {
  for (auto& [id, thread] : threads_) {
    const auto switches = thread.sleeper.switches();
    if (thread.wait || std::exchange(thread.switches_at_deadline, switches) == switches) continue;
    const auto limit = socket_timeouts_.limit_on(thread.tracee, thread.sleeper.call());
    set_deadline(thread, limit ? std::optional(clock_.now() + *limit) : std::nullopt);
  }
}

void TimedTree::set_deadline(Thread& thread, std::optional<Duration> deadline) {
  thread.deadline = deadline < for_ever ? deadline : std::nullopt;
  thread.order = ++deadlines_set_;
}

void TimedTree::publish_time() {
  if (std::exchange(published_, clock_.now()) == clock_.now()) return;
  on_new_time();
  std::set<pid_t> written;
  for (const auto& [id, thread] : threads_) {
    if (written.contains(thread.process)) continue;
    try {
      thread.tracee.write(clock_page_address,
                          ClockPage{(published_ + thread.clock_offset).count()});
      written.insert(thread.process);
    } catch (const BadAddress&) {
      continue;  // It has ended, or is in the middle of an exec and will get a new page.
    }
  }
}

const TimedTree::Thread* TimedTree::first_to_wake() const {
  const Thread* first = nullptr;
  for (const auto& [id, thread] : threads_) {
    if (!thread.deadline) continue;
    if (first == nullptr ||
        std::tie(thread.deadline, thread.order) < std::tie(first->deadline, first->order))
      first = &thread;
  }
  return first;
}

std::optional<Duration> TimedTree::next_deadline() const {
  auto next = timers_.next_due();
  if (const auto* thread = first_to_wake(); thread != nullptr && (!next || thread->deadline < next))
    next = thread->deadline;
  return next ? std::optional(*next + overshoot) : std::nullopt;
}

void TimedTree::fire_next() {
  if (TimedTree::next_deadline() != next_deadline()) return;
  const auto* first = first_to_wake();
  const auto timer = timers_.next_due();
  if (first == nullptr || (timer && timer <= first->deadline))
    return timers_.fire_next(clock_.now());
  auto& thread = threads_.at(first->tracee.id());
  thread.deadline.reset();
  thread.timed_out = true;
  ptrace(PTRACE_INTERRUPT, thread.tracee.id(), nullptr, nullptr);
}

std::string TimedTree::describe_waits() const {
  std::set<std::string> waits;
  for (const auto& [id, thread] : threads_) {
    const auto program = program_name(thread.tracee);
    const auto number = thread.sleeper.call().number;
    const auto call = thread.job_stopped ? "a stop signal" : ordinary_wait_name(number);
    if (!call) throw Unmodelled(fmt::format("a wait by {} in system call {}", program, number));
    if (id == thread.process) waits.insert(fmt::format("{} in {}", program, *call));
  }
  return fmt::format("{}", fmt::join(waits, ", "));
}

}  // namespace misfire::tracer
