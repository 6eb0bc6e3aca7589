// What the supervisor does when a thread of a client or a service stops.
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "harness/clients/tracer/stacks/marker.hpp"
#include "harness/clients/tracer/thread/vdso.hpp"
#include "harness/clients/tracer/tree/filter.hpp"
#include "harness/clients/tracer/tree/outside_signals.hpp"
#include "harness/clients/tracer/tree/process_tree.hpp"

namespace misfire::tracer {
namespace {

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

}  // namespace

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
  if (signals_a_process_outside(call)) {
    call.answer(-ESRCH);
    world_.record().warn("signal_refused",
                         "a signal to a process outside the run was not sent; the client was told "
                         "that there is no such process");
  }
  if (stacks_) stacks_->follow_unix_sockets(call, thread.process);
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
    case Role::starts:
      if (!starts_a_thread(call) || files_.view.setup().sees_every_call ||
          std::exchange(thread.watches_opens, true))
        return false;
      // A program with threads may open the stand-in for the CPU's frequency.
      add_filter_before(thread, call, make_filter_for_opens());
      return true;
    case Role::network:
      return guard_->enter(call);
    case Role::cores:
      has_chosen_cores_ = has_chosen_cores_ || call.number() == SYS_sched_setaffinity;
      return pid_map_.enter(call, thread.process) || !has_chosen_cores_;
    case Role::has_ids:
      return pid_map_.enter(call, thread.process);
    default:
      return simulate_time(thread, role, call, interrupted);
  }
}

void ProcessTree::add_filter_before(Thread& thread, Syscall& call,
                                    const std::vector<sock_filter>& filter) {
  const auto placed = workspace_.place_filter(call.tracee(), filter);
  thread.entry = call;
  thread.adds_a_filter = true;
  call.set_number(SYS_seccomp);
  call.set_argument(0, SECCOMP_SET_MODE_FILTER);
  call.set_argument(1, 0);
  call.set_argument(2, placed);
}

void ProcessTree::take_turn_to_bind(Syscall& call) {
  const auto address = read_address(call.tracee(), call.argument(1), call.argument(2));
  if (address && address->port.value_or(0) != 0 && !turn_.take()) call.answer(-EADDRINUSE);
}

void ProcessTree::on_exit(Thread& thread, Syscall& call) {
  if (const auto replayed = replayed_.find(thread.process); replayed != replayed_.end()) {
    thread.entry.reset();
    return replayed->second.on_exit(call);
  }
  if (children_ && thread.entry) children_->on_exit(*thread.entry, call.result(), thread.process);
  if (!connecting_.empty() && connecting_.front() == thread.tracee.id()) {
    context_.bridge.catch_up();
    context_.bridge.name_opener(thread.birth);
    if (stacks_) stacks_->end_connect(call, thread.process);
    let_next_connect(thread.tracee.id());
  }
  TimedTree::on_exit(thread, call);
}

void ProcessTree::leave(const Syscall& entry, Syscall& exit) {
  if (guard_ != nullptr) guard_->leave(exit);
  // Runtimes size their pools by this, so it must not depend on how many runs there are.
  if (entry.number() == SYS_sched_getaffinity && exit.result() > 0 && !has_chosen_cores_) {
    exit.tracee().write_bytes(entry.argument(2), &context_.cores.all(),
                              std::min<std::size_t>(exit.result(), sizeof(cpu_set_t)));
  }
}

int ProcessTree::on_signal(Thread& thread, int signal) {
  if (const auto replayed = replayed_.find(thread.process); replayed != replayed_.end())
    replayed->second.on_signal();
  if (children_) children_->on_signal(thread.tracee, thread.process);
  return TimedTree::on_signal(thread, signal);
}

void ProcessTree::on_birth(const Thread& parent, pid_t child, pid_t process) {
  pid_map_.check_new(child);
  if (children_ && process == child) children_->on_birth(parent.process, child);
  if (watcher_ != nullptr && process == child) watcher_->on_birth(parent.process, child);
  if (stacks_) stacks_->on_birth(parent.tracee.id(), parent.process, child, process);
}

void ProcessTree::on_exec(Thread& thread, pid_t former) {
  if (const auto caller = threads_.find(former); watcher_ != nullptr && caller != threads_.end())
    watcher_->on_exec(thread.tracee.id(), std::move(caller->second.next_argv));
  if (stacks_) stacks_->on_exec(thread.tracee, former);
}

int ProcessTree::begin_program(Thread& thread) {
  const int signal = install_own_pages(thread);
  // Added any later, the filter would miss the first writes of threads that are already running.
  const auto calls = stacks_ ? stacks_->calls_to_watch(thread.process) : std::vector<long>();
  if (calls.empty()) return signal;
  const auto filter = workspace_.place_filter(thread.tracee, make_filter_for_descriptors(calls));
  return install_filter(thread.tracee, filter, signal);
}

int ProcessTree::install_own_pages(Thread& thread) {
  const auto id = thread.tracee.id();
  files_.readers_of_an_index.erase(id);
  if (guard_ == nullptr) return install_workspace(thread.tracee);
  const auto& children = context_.segment.children;
  context_.segment.has_started_programs |= id != client_;
  if (id != client_ && (children.record_to != nullptr || children.replays != nullptr))
    return begin_child_program(thread);
  return install_vdso(thread.tracee, published_, *thread.random);
}

void ProcessTree::on_end(pid_t id, int status) {
  if (watcher_ != nullptr) watcher_->on_end(id, status);
  if (stacks_) stacks_->on_end(id, status);
  if (children_) children_->on_end(id, status);
  if (id == client_) client_status_ = status;
  TimedTree::on_end(id, status);
  if (const auto replayed = replayed_.extract(id)) replayed.mapped().on_end(status);
}

void ProcessTree::on_death(pid_t id) {
  let_next_connect(id);
  files_.readers_of_an_index.erase(id);
  TimedTree::on_death(id);
}

void ProcessTree::let_next_connect(pid_t done) {
  const bool was_first = !connecting_.empty() && connecting_.front() == done;
  std::erase(connecting_, done);
  if (was_first && !connecting_.empty()) resume(threads_.at(connecting_.front()), 0);
}

}  // namespace misfire::tracer
