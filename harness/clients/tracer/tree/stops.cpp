// What the supervisor does when a thread stops.
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "harness/base/strings.hpp"
#include "harness/clients/tracer/stacks/marker.hpp"
#include "harness/clients/tracer/thread/vdso.hpp"
#include "harness/clients/tracer/time/reported_time.hpp"
#include "harness/clients/tracer/tree/filter.hpp"
#include "harness/clients/tracer/tree/process_tree.hpp"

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

bool is_clone(const Syscall& call) {
  return call.number() == SYS_clone || call.number() == SYS_clone3;
}

bool starts_a_thread(const Syscall& call) {
  if (!is_clone(call)) return false;
  const auto first = call.argument(0);
  return ((call.number() == SYS_clone ? first : call.tracee().read<Word>(first)) & CLONE_THREAD) !=
         0;
}

bool connects_or_forks(const Syscall& call) {
  const auto number = call.number();
  return number == SYS_connect || number == SYS_fork || number == SYS_vfork ||
         (is_clone(call) && !starts_a_thread(call));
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

void ProcessTree::resume(const Thread& thread, int signal) {
  const auto request = thread.job_stopped ? PTRACE_LISTEN
                       : thread.entry     ? PTRACE_SYSCALL
                                          : PTRACE_CONT;
  ptrace(request, thread.tracee.id(), nullptr, static_cast<long>(signal));
}

bool ProcessTree::has_newborn(pid_t id) const {
  return threads_.contains(status_number(Tracee(id), "Tgid")) ||
         threads_.contains(status_number(Tracee(id), "PPid"));
}

void ProcessTree::handle(pid_t id, int status) {
  if (!WIFSTOPPED(status)) {
    has_begun_to_wait_ = true;
    if (watcher_ != nullptr) watcher_->on_end(id, status);
    if (stacks_) stacks_->on_end(id, status);
    if (children_) children_->on_end(id, status);
    if (id == client_) client_status_ = status;
    on_death(id);
    if (const auto replayed = replayed_.extract(id)) replayed.mapped().on_end(status);
    return;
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
  const bool awaits_its_turn = connecting_.size() > 1 && connecting_.back() == id;
  if (!thread.kept_at_entry && !awaits_its_turn) resume(thread, signal);
}

// Returns the signal to deliver.
int ProcessTree::on_stop(Thread& thread, int event, int signal) {
  thread.job_stopped = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
  if (event == PTRACE_EVENT_EXEC) return on_exec(thread);
  if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_CLONE) {
    on_birth(thread);
  } else if (event == PTRACE_EVENT_SECCOMP || signal == syscall_exit) {
    Syscall call(thread.tracee);
    if (event == PTRACE_EVENT_SECCOMP) {
      on_entry(thread, call);
    } else {
      on_exit(thread, call);
    }
    call.commit();
  } else if (event == 0 && signal == SIGTRAP && stacks_ &&
             stacks_->take_breakpoint(thread.tracee, thread.process)) {
    return 0;
  } else if (thread.timed_out && !thread.wait) {
    // A call on a socket with a timeout. Those are not traced, so this stop stands for its exit.
    thread.timed_out = false;
    Syscall call(thread.tracee);
    if (was_interrupted(call.result())) call.set_result(-EAGAIN);
    call.commit();
  }
  if (event != 0 || signal == syscall_exit) return 0;
  on_signal(thread, signal);
  return signal;
}

void ProcessTree::on_entry(Thread& thread, Syscall& call) {
  const auto number = call.number();
  const auto entry = call;
  if (const auto replayed = replayed_.find(thread.process); replayed != replayed_.end()) {
    thread.entry = entry;
    has_begun_to_wait_ = true;
    return replayed->second.on_entry(call);
  }
  auto interrupted = std::exchange(thread.interrupted_wait, std::nullopt);
  if (const auto mark = world_.on_mark() ? read_mark(call) : ""; !mark.empty())
    return world_.on_mark()(mark);
  if (stacks_) {
    if (const auto calls = stacks_->take_calls_to_watch(thread.process); !calls.empty())
      return add_filter_before(thread, call, make_filter_for_descriptors(calls),
                               SECCOMP_FILTER_FLAG_TSYNC);
    if (stacks_->take_marker(call, thread.process)) return;
    stacks_->on_call(call, thread.process);
  }
  if (keep_ && connects_or_forks(call) && is_one_process() && keep_()) {
    thread.kept_at_entry = has_begun_to_wait_ = true;
    return;
  }
  if (watcher_ != nullptr && number == SYS_execve)
    thread.next_argv = call.tracee().read_words(call.argument(1));
  if (watcher_ != nullptr && watcher_->on_call(call)) thread.entry = entry;
  if (number == SYS_bind) take_turn_to_bind(call);
  if (auto finish = FileCall::enter(call, thread.process, files_)) {
    thread.finish = std::move(*finish);
    thread.entry = entry;
  }
  const auto* kind = guard_ == nullptr ? nullptr : find_simulated_call(number);
  const auto admissions = context_.bridge.admissions();
  if (kind != nullptr && simulate(thread, kind->role, call, interrupted)) thread.entry = entry;
  bool tells_who_connects = !is_one_thread() && context_.bridge.admissions() != admissions;
  if (stacks_ && number == SYS_connect && stacks_->begin_connect(call, thread.process))
    tells_who_connects = true;
  if (children_ && children_->on_entry(entry, call, thread.process)) {
    thread.entry = entry;
    tells_who_connects = tells_who_connects || number == SYS_connect;
  }
  if (tells_who_connects) {
    thread.entry = entry;
    connecting_.push_back(thread.tracee.id());
  }
}

bool ProcessTree::simulate(Thread& thread, Role role, Syscall& call,
                           std::optional<Wait>& interrupted) {
  switch (role) {
    case Role::reads_clock:
      read_clock(call, published_ + thread.clock_offset);
      return false;
    case Role::reads_randomness:
      fill_with_randomness(call, *thread.random);
      return false;
    case Role::starts:
      if (!starts_a_thread(call) || files_.view.setup().sees_every_call ||
          std::exchange(thread.watches_opens, true))
        return false;
      // A program with threads may open the stand-in for the CPU's frequency.
      add_filter_before(thread, call, make_filter_for_opens(), 0);
      return true;
    case Role::waits:
      return begin_timed_call(thread, call, interrupted);
    case Role::reports_time:
      return true;
    case Role::timer:
      return timers_.enter(call, thread.process, world_.now(), workspace_);
    case Role::socket_timeout:
      socket_timeouts_.enter(call);
      return false;
    case Role::network:
      return guard_->enter(call);
    case Role::cores:
      has_chosen_cores_ = has_chosen_cores_ || call.number() == SYS_sched_setaffinity;
      return pid_map_.enter(call, thread.process) || !has_chosen_cores_;
    case Role::has_ids:
      return pid_map_.enter(call, thread.process);
  }
  return false;
}

// Returns whether the call now waits for the simulated clock.
bool ProcessTree::begin_timed_call(Thread& thread, Syscall& call,
                                   std::optional<Wait>& interrupted) {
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
  thread.wait = begin_wait(*kind, call, world_.now() + thread.clock_offset);
  if (!thread.wait) return false;
  has_begun_to_wait_ = true;
  if (thread.wait->deadline != for_ever) thread.wait->deadline -= thread.clock_offset;
  if (restarted) thread.wait->deadline = interrupted->deadline;
  const auto order = thread.order;
  set_deadline(thread, thread.wait->deadline);
  if (restarted) thread.order = order;
  return true;
}

void ProcessTree::add_filter_before(Thread& thread, Syscall& call,
                                    const std::vector<sock_filter>& filter, unsigned flags) {
  const auto place = [&](const auto& words) {
    return workspace_.place(call.tracee(), {reinterpret_cast<const char*>(words.data()),
                                            words.size() * sizeof words[0]});
  };
  const auto program = place(std::array<Word, 2>{filter.size(), place(filter)});
  thread.entry = call;
  thread.adds_a_filter = true;
  call.set_number(SYS_seccomp);
  call.set_argument(0, SECCOMP_SET_MODE_FILTER);
  call.set_argument(1, flags);
  call.set_argument(2, program);
}

void ProcessTree::take_turn_to_bind(Syscall& call) {
  const auto address = read_address(call.tracee(), call.argument(1), call.argument(2));
  if (address && address->port.value_or(0) != 0 && !turn_.take()) call.answer(-EADDRINUSE);
}

void ProcessTree::on_exit(Thread& thread, Syscall& call) {
  const auto entry = std::exchange(thread.entry, std::nullopt);
  if (const auto replayed = replayed_.find(thread.process); replayed != replayed_.end())
    return replayed->second.on_exit(call);
  if (children_ && entry) children_->on_exit(*entry, call.result(), thread.process);
  if (!connecting_.empty() && connecting_.front() == thread.tracee.id()) {
    context_.bridge.catch_up();
    context_.bridge.name_opener(thread.birth);
    if (stacks_) stacks_->end_connect(call, thread.process);
    let_next_connect(thread.tracee.id());
  }
  if (const auto wait = std::exchange(thread.wait, std::nullopt)) {
    thread.deadline.reset();
    if (end_wait(*wait, call, world_.now(), std::exchange(thread.timed_out, false)))
      thread.interrupted_wait = wait;
  } else if (entry) {
    if (const auto finish = std::exchange(thread.finish, nullptr)) finish(call);
    if (guard_ != nullptr) guard_->leave(call);
    call.restore_arguments(*entry);
    if (std::exchange(thread.adds_a_filter, false)) return call.repeat_as(entry->number());
    timers_.leave(*entry, call, thread.process);
    const auto* kind = find_simulated_call(entry->number());
    if (kind != nullptr && kind->role == Role::reports_time)
      correct_reported_time(*entry, call, published_);
    // Runtimes size their pools by this, so it must not depend on how many runs there are.
    if (entry->number() == SYS_sched_getaffinity && call.result() > 0 && !has_chosen_cores_) {
      call.tracee().write_bytes(entry->argument(2), &context_.cores.all(),
                                std::min<std::size_t>(call.result(), sizeof(cpu_set_t)));
    }
  }
}

// A traced thread is woken even by signals that it ignores. Its wait is then restarted, and keeps
// its deadline. After a handler the wait is over, and the next one is the client's own.
void ProcessTree::on_signal(Thread& thread, int signal) {
  if (const auto replayed = replayed_.find(thread.process); replayed != replayed_.end())
    replayed->second.on_signal();
  if (children_) children_->on_signal(thread.tracee, thread.process);
  if (!thread.interrupted_wait) return;
  if ((signals_caught_by(thread.tracee) >> (signal - 1) & 1) != 0) thread.interrupted_wait.reset();
}

void ProcessTree::on_birth(Thread& parent) {
  const auto id = event_thread(parent.tracee);
  // Known before anything can throw, or it would be left traced.
  auto& child = threads_.try_emplace(id, id).first->second;
  pid_map_.check_new(id);
  const auto process = status_number(child.tracee, "Tgid");
  if (process == 0) return on_death(id);
  child.watches_opens = parent.watches_opens;
  child.clock_offset = parent.clock_offset;
  child.birth = parent.birth;
  child.birth.push_back(parent.children++);
  if (children_ && process == id) children_->on_birth(parent.process, id);
  if (watcher_ != nullptr && process == id) watcher_->on_birth(parent.process, id);
  if (stacks_) stacks_->on_birth(parent.tracee.id(), parent.process, id, process);
  start(child, process, parent.random->next());
}

// A parent that is killed in the middle of a fork never reports its child.
void ProcessTree::adopt_orphans() {
  for (auto& [id, thread] : threads_) {
    if (thread.held && status_number(thread.tracee, "Tgid") == id &&
        !threads_.contains(status_number(thread.tracee, "PPid"))) {
      start(thread, id, world_.seed());
    }
  }
}

void ProcessTree::start(Thread& thread, pid_t process, std::uint64_t seed) {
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

int ProcessTree::on_exec(Thread& thread) {
  // The thread that calls exec takes over the id of the main one.
  const auto id = thread.tracee.id();
  const auto former = event_thread(thread.tracee);
  if (const auto caller = threads_.find(former); watcher_ != nullptr && caller != threads_.end())
    watcher_->on_exec(id, std::move(caller->second.next_argv));
  if (stacks_) stacks_->on_exec(thread.tracee, former);
  if (former != id) threads_.erase(former);
  const auto before = std::exchange(thread, Thread(id));
  thread.clock_offset = before.clock_offset;
  thread.watches_opens = before.watches_opens;
  thread.process = id;
  thread.random = before.random;
  thread.birth = before.birth;
  thread.children = before.children;
  timers_.forget(id, /*keep_alarm=*/true);
  files_.readers_of_an_index.erase(id);
  if (guard_ == nullptr) return install_workspace(thread.tracee);
  const auto& children = context_.segment.children;
  context_.segment.has_started_programs |= id != client_;
  if (id != client_ && (children.record_to != nullptr || children.replays != nullptr))
    return begin_child_program(thread);
  return install_vdso(thread.tracee, published_, *thread.random);
}

void ProcessTree::let_next_connect(pid_t done) {
  const bool was_first = !connecting_.empty() && connecting_.front() == done;
  std::erase(connecting_, done);
  if (was_first && !connecting_.empty()) resume(threads_.at(connecting_.front()), 0);
}

void ProcessTree::on_death(pid_t id) {
  let_next_connect(id);
  threads_.erase(id);
  timers_.forget(id, /*keep_alarm=*/false);
  files_.readers_of_an_index.erase(id);
}

// The vDSO comes here when the client spins on the clock, and so does a program that bypasses it.
void ProcessTree::read_clock(Syscall& call, Duration now) {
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
