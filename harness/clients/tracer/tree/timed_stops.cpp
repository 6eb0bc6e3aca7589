// What the supervisor does when a thread stops, in any tree.
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/clients/tracer/time/reported_time.hpp"
#include "harness/clients/tracer/tree/timed_tree.hpp"

namespace misfire::tracer {
namespace {

using namespace std::chrono_literals;

constexpr int syscall_exit = SIGTRAP | 0x80;

pid_t event_thread(const Tracee& tracee) {
  unsigned long id = 0;
  if (ptrace(PTRACE_GETEVENTMSG, tracee.id(), nullptr, &id) != 0) throw BadAddress{};
  return static_cast<pid_t>(id);
}

// 0 if the thread is gone.
pid_t status_number(const Tracee& tracee, std::string_view name) {
  const auto status = read_proc(tracee.proc("status"));
  return static_cast<pid_t>(parse_integer(proc_field(status, name)).value_or(0));
}

void fill_with_randomness(Syscall& call, Random& random) {
  constexpr Word most_at_once = Word{1} << 25;
  const auto size = std::min(call.argument(1), most_at_once);
  std::vector<std::uint64_t> words((size + 7) / 8);
  std::ranges::generate(words, [&] { return random.next(); });
  call.tracee().write_bytes(call.argument(0), words.data(), size);
  call.answer(static_cast<long>(size));
}

}  // namespace

void TimedTree::resume(const Thread& thread, int signal) {
  const auto request = thread.job_stopped ? PTRACE_LISTEN
                       : thread.entry     ? PTRACE_SYSCALL
                                          : PTRACE_CONT;
  ptrace(request, thread.tracee.id(), nullptr, static_cast<long>(signal));
}

bool TimedTree::has_newborn(pid_t id) const {
  return threads_.contains(status_number(Tracee(id), "Tgid")) ||
         threads_.contains(status_number(Tracee(id), "PPid"));
}

void TimedTree::handle(pid_t id, int status) {
  if (!WIFSTOPPED(status)) {
    has_begun_to_wait_ = true;
    return on_end(id, status);
  }
  auto& thread = threads_.try_emplace(id, id).first->second;
  // A new thread's first stop can come before its parent's report of it.
  thread.held = !thread.random;
  if (thread.held) return;
  int signal = 0;
  try {
    signal = on_stop(thread, status >> 16, WSTOPSIG(status));
  } catch (const BadAddress&) {
    signal = 0;  // It is dying, or the kernel will give it EFAULT.
  }
  if (!thread.kept_at_entry && !must_wait_its_turn(id)) resume(thread, signal);
}

// Returns the signal to deliver.
int TimedTree::on_stop(Thread& thread, int event, int signal) {
  thread.job_stopped = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
  if (event == PTRACE_EVENT_EXEC) return take_exec(thread);
  if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_CLONE) {
    take_birth(thread);
  } else if (event == PTRACE_EVENT_SECCOMP || signal == syscall_exit) {
    Syscall call(thread.tracee);
    if (event == PTRACE_EVENT_SECCOMP) {
      on_entry(thread, call);
    } else {
      on_exit(thread, call);
    }
    call.commit();
  } else if (event == 0 && signal == SIGTRAP && takes_trap(thread)) {
    return 0;
  } else if (thread.timed_out && !thread.wait) {
    // A call on a socket with a timeout. Those are not traced, so this stop stands for its exit.
    thread.timed_out = false;
    Syscall call(thread.tracee);
    if (was_interrupted(call.result())) call.set_result(-EAGAIN);
    call.commit();
  }
  if (event != 0 || signal == syscall_exit) return 0;
  return on_signal(thread, signal);
}

bool TimedTree::simulate_time(Thread& thread, Role role, Syscall& call,
                              std::optional<Wait>& interrupted) {
  switch (role) {
    case Role::reads_clock:
      read_clock(call, published_ + thread.clock_offset);
      return false;
    case Role::reads_randomness:
      fill_with_randomness(call, *thread.random);
      return false;
    case Role::waits:
      return begin_timed_call(thread, call, interrupted);
    case Role::reports_time:
      return true;
    case Role::timer:
      return timers_.enter(call, thread.process, clock_.now(), workspace_);
    case Role::socket_timeout:
      socket_timeouts_.enter(call);
      return false;
    default:
      return false;
  }
}

// Returns whether the call now waits for the simulated clock.
bool TimedTree::begin_timed_call(Thread& thread, Syscall& call, std::optional<Wait>& interrupted) {
  const auto* kind = find_timed_call(call.number());
  const bool restarted = interrupted && interrupted->restarted_as(call);
  // Go's threads nap while they hand work over, as their order happens to require. If that moved
  // the clock, no two runs would agree on a time. A thread that keeps napping is waiting for the
  // clock.
  constexpr int most_free_naps = 1000;
  if (is_a_nap(call) && thread.naps++ < most_free_naps) {
    call.set_number(SYS_sched_yield);
    return false;
  }
  thread.wait = begin_wait(*kind, call, clock_.now() + thread.clock_offset);
  if (!thread.wait) return false;
  has_begun_to_wait_ = true;
  if (thread.wait->deadline != for_ever) thread.wait->deadline -= thread.clock_offset;
  if (restarted) thread.wait->deadline = interrupted->deadline;
  const auto order = thread.order;
  set_deadline(thread, thread.wait->deadline);
  if (restarted) thread.order = order;
  return true;
}

void TimedTree::on_exit(Thread& thread, Syscall& call) {
  const auto entry = std::exchange(thread.entry, std::nullopt);
  if (const auto wait = std::exchange(thread.wait, std::nullopt)) {
    thread.deadline.reset();
    if (end_wait(*wait, call, clock_.now(), std::exchange(thread.timed_out, false)))
      thread.interrupted_wait = wait;
  } else if (entry) {
    if (const auto finish = std::exchange(thread.finish, nullptr)) finish(call);
    leave(*entry, call);
    call.restore_arguments(*entry);
    if (std::exchange(thread.adds_a_filter, false)) return call.repeat_as(entry->number());
    timers_.leave(*entry, call, thread.process);
    const auto* kind = find_simulated_call(entry->number());
    if (kind != nullptr && kind->role == Role::reports_time)
      correct_reported_time(*entry, call, published_);
  }
}

// A traced thread is woken even by signals that it ignores. Its wait is then restarted, and keeps
// its deadline. After a handler the wait is over, and the next one is the program's own.
int TimedTree::on_signal(Thread& thread, int signal) {
  if (thread.interrupted_wait && (signals_caught_by(thread.tracee) >> (signal - 1) & 1) != 0)
    thread.interrupted_wait.reset();
  return signal;
}

void TimedTree::take_birth(Thread& parent) {
  const auto id = event_thread(parent.tracee);
  // Known before anything can throw, or it would be left traced.
  auto& child = threads_.try_emplace(id, id).first->second;
  const auto process = status_number(child.tracee, "Tgid");
  if (process == 0) return on_death(id);
  child.watches_opens = parent.watches_opens;
  child.clock_offset = parent.clock_offset;
  child.birth = parent.birth;
  child.birth.push_back(parent.children++);
  on_birth(parent, id, process);
  start(child, process, parent.random->next());
}

// A parent that is killed in the middle of a fork never reports its child.
void TimedTree::adopt_orphans() {
  for (auto& [id, thread] : threads_) {
    if (thread.held && status_number(thread.tracee, "Tgid") == id &&
        !threads_.contains(status_number(thread.tracee, "PPid"))) {
      start(thread, id, seed_);
    }
  }
}

void TimedTree::start(Thread& thread, pid_t process, std::uint64_t seed) {
  thread.process = process;
  thread.random.emplace(seed, "thread");
  try {
    // The clock may have moved since its page was copied.
    thread.tracee.write(clock_page_address, (published_ + thread.clock_offset).count());
  } catch (const BadAddress&) {
    return;  // It has been killed already.
  }
  if (std::exchange(thread.held, false)) resume(thread, 0);
}

int TimedTree::take_exec(Thread& thread) {
  // The thread that calls exec takes over the id of the main one.
  const auto id = thread.tracee.id();
  const auto former = event_thread(thread.tracee);
  on_exec(thread, former);
  if (former != id) threads_.erase(former);
  const auto before = std::exchange(thread, Thread(id));
  thread.clock_offset = before.clock_offset;
  thread.watches_opens = before.watches_opens;
  thread.process = id;
  thread.random = before.random;
  thread.birth = before.birth;
  thread.children = before.children;
  timers_.forget(id, /*keep_alarm=*/true);
  return begin_program(thread);
}

void TimedTree::on_end(pid_t id, int /*status*/) {
  on_death(id);
}

void TimedTree::on_death(pid_t id) {
  threads_.erase(id);
  timers_.forget(id, /*keep_alarm=*/false);
}

// The vDSO comes here when the client spins on the clock, and so does a program that bypasses it.
void TimedTree::read_clock(Syscall& call, Duration now) {
  const auto& tracee = call.tracee();
  const auto origin =
      clock_origin(call.number() == SYS_clock_gettime ? call.int_argument(0) : CLOCK_REALTIME);
  if (!origin) return;
  // A real call costs as much as a hundred reads of the page.
  clock_calls_ += 100;
  if (tracee.read<ClockPage>(clock_page_address).reads_left < 0 ||
      clock_calls_ >= reads_before_spinning) {
    clock_calls_ = 0;
    // The reads may have added up over many pauses. Moving on then would overtake busy threads.
    if (!may_be_spinning_.insert(tracee.id()).second && spinners_wait_for_the_clock())
      spin_step_wanted_ = spin_step_ = std::clamp<Duration>(2 * spin_step_, 1us, 10ms);
    tracee.write(clock_page_address, ClockPage{now.count()});
  }
  const auto time = *origin + now;
  long result = 0;
  if (call.number() == SYS_clock_gettime) {
    tracee.write(call.argument(1), to_timespec(time));
  } else if (call.number() == SYS_gettimeofday) {
    if (call.argument(0) != 0) tracee.write(call.argument(0), to_timeval(time));
    if (call.argument(1) != 0) tracee.write(call.argument(1), Word{0});
  } else {
    result = time / 1s;
    if (call.argument(0) != 0) tracee.write(call.argument(0), result);
  }
  call.answer(result);
}

}  // namespace misfire::tracer
