#include "fakes/guest/kernel/kernel.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/guest/kernel/programs.hpp"
#include "harness/base/strings.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::guest {
namespace {

constexpr int signal_exit_base = 128;

bool is_harmless(int signal) {
  return signal == SIGCHLD || signal == SIGCONT || signal == SIGURG || signal == SIGWINCH;
}

bool stops(int signal) {
  return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

Task<int> exit_late(Process& process, Slowdown slowdown, int code) {
  if (slowdown.ignores_term) process.set_on_signal(SIGTERM, OnSignal::ignore);
  co_await process.sleep(slowdown.by);
  co_return code;
}

}  // namespace

// A program copies them as it parses its options or makes its variables.
void ProcessState::count_memory() {
  constexpr std::size_t copies = 3;
  held.set(sizeof *this + copies * (size_of(row.arguments) + size_of(environment)));
}

Kernel::Kernel(WorldView& world, GuestId id, const std::vector<CommandRule>& rules, Disk disk)
    : world_(world), id_(id), rules_(rules), tree_(world, id, std::move(disk)) {}

// The world may be gone by now, so nothing is recorded or scheduled.
Kernel::~Kernel() {
  closing_ = true;
  tree_.on_next_activity(nullptr);
  tree_.unmount_all();
  for (const auto& [pid, process] : processes_) {
    drop_frames(*process);
    process->descriptors.clear();
  }
}

bool Kernel::holds(const CommandRule& rule) const {
  return rule.image.empty() || tree_.is_of_image(rule.image);
}

ProcessState& Kernel::add(int pid, Program program) {
  auto& process = *(processes_[pid] = std::make_shared<ProcessState>(*this));
  process.next_program = std::move(program);
  process.held = Holding(world_.memory());
  process.row.pid = pid;
  process.row.started = tree_.now();
  wake(process);
  return process;
}

ProcessStatePtr Kernel::launch(FirstProcess first) {
  auto& process = add(first.pid, first.program ? std::move(first.program) : exec_or_report_error);
  process.row.arguments = std::move(first.arguments);
  process.row.group = process.row.session = first.pid;
  process.caller = std::move(first.caller);
  process.environment = std::move(first.environment);
  process.descriptors = std::move(first.descriptors);
  process.terminal = std::move(first.terminal);
  process.line = first.line ? std::move(first.line) : std::make_shared<Line>();
  process.is_init = first.is_init;
  process.count_memory();
  process.on_exit = std::move(first.on_exit);
  if (first.on_start) starts_to_report_.push_back(std::move(first.on_start));
  if (process.terminal) process.terminal->set_foreground(first.pid);
  return process.shared_from_this();
}

ProcessState& Kernel::fork(ProcessState& parent, Program program, std::optional<int> pid) {
  auto& child = add(pid ? *pid : world_.next_pid(), std::move(program));
  child.row.parent = parent.row.pid;
  child.row.group = parent.row.group;
  child.row.session = parent.row.session;
  child.row.arguments = parent.row.arguments;
  child.caller = parent.caller;
  child.environment = parent.environment;
  child.descriptors = parent.descriptors;
  child.terminal = parent.terminal;
  child.line = parent.line;
  child.held = parent.held;
  for (const auto& entry : parent.signal_actions) {
    if (entry.second == OnSignal::ignore) child.signal_actions.insert(entry);
  }
  return child;
}

ProcessStatePtr Kernel::start_unlisted(Program program) {
  auto process = add(0, std::move(program)).shared_from_this();
  process->line = std::make_shared<Line>();
  reap(0);
  return process;
}

void Kernel::wake(ProcessState& process) {
  if (closing_ || process.exit || std::exchange(process.ready, true)) return;
  ready_.push_back(process.shared_from_this());
  schedule();
}

Kernel::Pause Kernel::pause(ProcessState& process, Deadline deadline) {
  if (deadline && !process.exit) {
    process.alarm = {*deadline - run_epoch, ++last_alarm_};
    alarms_.emplace(*process.alarm, &process);
  }
  return {{}, process};
}

Kernel::Pause Kernel::give_way(ProcessState& process) {
  giving_way_.push_back(process.shared_from_this());
  return {{}, process};
}

void Kernel::cancel_alarm(ProcessState& process) {
  if (process.alarm) alarms_.erase(*process.alarm);
  process.alarm.reset();
}

// The scheduler has at most one action for a guest, and none while all of it waits for ever.
void Kernel::schedule() {
  if (running_) return;
  std::optional<Duration> due;
  if (!alarms_.empty()) due = alarms_.begin()->first.first;
  if (!ready_.empty()) due = world_.now();
  if (frozen_) due.reset();
  if (next_step_ && next_step_->first == due) return;
  if (next_step_) world_.scheduler().cancel(*next_step_);
  next_step_.reset();
  if (!due) return;
  next_step_ = world_.scheduler().in_a_guest_at(*due, [weak = weak_from_this()] {
    if (const auto kernel = weak.lock()) kernel->run();
  });
}

void Kernel::freeze(bool frozen) {
  frozen_ = frozen;
  schedule();
}

void Kernel::run() {
  next_step_.reset();
  running_ = true;
  steps_ = 0;
  tree_.take_steps();
  tree_.take_changing();
  tree_.set_merging(true);
  for (const auto& [ticket, process] : alarms_) {
    if (ticket.first > world_.now()) break;
    wake(*process);
  }
  while (!ready_.empty()) {
    for (const auto& process : std::exchange(ready_, {})) resume(*process);
    while (ready_.empty() && !giving_way_.empty()) {
      wake(*giving_way_.front());
      giving_way_.erase(giving_way_.begin());
    }
  }
  tree_.set_merging(false);
  running_ = false;
  schedule();
  for (const auto& report : std::exchange(starts_to_report_, {})) report();
  report_exits();
}

void Kernel::resume(ProcessState& process) {
  process.ready = false;
  cancel_alarm(process);
  while (!process.exit && (process.next_program || process.waiting_at)) {
    current_ = &process;
    std::optional<int> code;
    try {
      if (process.next_program) {
        drop_frames(process);
        process.program = std::exchange(process.next_program, {});
        process.task = process.program(process.process);
        process.waiting_at = process.task.handle();
      }
      std::exchange(process.waiting_at, {}).resume();
      if (process.task.handle().done()) code = process.task.await_resume();
    } catch (const ProcessEnded& ended) {
      code = ended.code;
    }
    current_ = nullptr;
    if (tree_.take_changing()) process.line->is_final = false;
    if (process.exit) return drop_frames(process);
    if (code) finish(process, *code & 0xff);
    if (!process.next_program) return;
  }
}

// Destructors may put back descriptors that were redirected, which must not outlast them.
void Kernel::drop_frames(ProcessState& process) {
  if (!process.program) return;
  auto descriptors = process.descriptors;
  process.task = {};
  process.program = {};
  process.script = nullptr;
  process.waiting_at = {};
  process.descriptors = std::move(descriptors);
}

void Kernel::finish(ProcessState& process, int code) {
  const auto slowdown = process.line->slowdown;
  if (!process.on_exit || !slowdown) return end(process, code, 0, process.signalled_by);
  // No program took the slowdown, so the line itself is late.
  process.next_program = [late = *slowdown, code](Process& self) {
    return exit_late(self, late, code);
  };
  process.line->slowdown.reset();
  process.signal_actions.clear();
  process.pending_signals.clear();
  process.ends_at = tree_.now() + slowdown->by;
}

void Kernel::end(ProcessState& process, int code, int signal, Cause cause) {
  if (process.exit) return;
  const auto keep = process.shared_from_this();
  const int pid = process.row.pid;
  process.exit = {pid, code, signal};
  cancel_alarm(process);
  process.descriptors.clear();
  process.next_program = {};
  if (&process != current_) drop_frames(process);
  if (process.record) {
    tree_.flush();
    world_.record().program_ended(*process.record, code, cause);
  }
  std::erase_if(processes_, [&](const auto& entry) {
    auto& other = *entry.second;
    if (other.row.parent != pid) return false;
    other.row.parent = 0;
    return other.exit.has_value();
  });
  if (const auto parent = processes_.find(process.row.parent); parent != processes_.end()) {
    deliver(*parent->second, SIGCHLD, Cause::itself);
    wake(*parent->second);
  } else {
    processes_.erase(pid);
  }
  tree_.wake_own_watchers();
  if (!process.on_exit) return;
  exits_to_report_.emplace_back(
      [report = std::move(process.on_exit), exit = *process.exit, cause] { report(exit, cause); });
  if (!process.terminal) return;
  // The terminal goes with the first process, and hangs up on the rest of its group.
  process.terminal->end_input();
  for (const auto& [other_pid, other] : std::map(processes_)) {
    if (other->row.group == pid)
      deliver(*other, SIGHUP, cause == Cause::fault ? cause : Cause::client);
  }
}

void Kernel::deliver(ProcessState& process, int signal, Cause cause) {
  if (process.exit) return;
  if (process.pass_signal) {
    process.pass_signal(signal, cause);
    // A fake counts on a kill to have worked at once.
    if (signal != SIGKILL) return;
  }
  const bool forced = signal == SIGKILL || signal == SIGSTOP;
  const auto action = forced ? OnSignal::take_default : process.process.on_signal(signal);
  if (action == OnSignal::handle) {
    auto& pending = process.pending_signals;
    if (std::ranges::find(pending, signal) == pending.end()) pending.push_back(signal);
    if (!is_harmless(signal) && cause == Cause::fault) process.signalled_by = cause;
    return wake(process);
  }
  if (action == OnSignal::ignore || is_harmless(signal)) return;
  if (process.is_init && process.script == nullptr && !forced) return;
  if (stops(signal)) {
    return world_.record().mark_inconclusive("not_modelled",
                                             "misfire's guest does not model stopped processes");
  }
  end(process, signal_exit_base + signal, signal, cause);
}

void Kernel::signal(ProcessState& process, int signal, Cause cause) {
  deliver(process, signal, cause);
  schedule();
  report_exits();
}

void Kernel::signal_each(const std::function<bool(const ProcessState&)>& chosen, int signal,
                         Cause cause) {
  for (const auto& [pid, process] : std::map(processes_)) {
    if (chosen(*process)) deliver(*process, signal, cause);
  }
  schedule();
  report_exits();
}

void Kernel::report_exits() {
  if (running_ || exits_to_report_.empty()) return;
  const auto keep = shared_from_this();
  for (const auto& report : std::exchange(exits_to_report_, {})) report();
}

bool Kernel::count_steps(std::size_t steps) {
  steps_ += std::min(steps, step_limit + 1) + tree_.take_steps() / 2;
  return steps_ <= step_limit;
}

}  // namespace misfire::guest
