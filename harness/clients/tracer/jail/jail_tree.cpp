#include "harness/clients/tracer/jail/jail_tree.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/clients/tracer/network/address.hpp"

namespace misfire::tracer {
namespace {

[[noreturn]] void pass_jail_limit(const std::string& limit) {
  throw JailFailure("over_limit", "a command passed a limit of the real guest: " + limit);
}

}  // namespace

JailTree::JailTree(const Scheduler& clock, std::uint64_t seed, Parts parts)
    : TimedTree(clock, seed, Timers(parts.root.own_folder(), misfire_folder_in_jail)),
      parts_(parts) {}

JailTree::Inmate& JailTree::add_inmate(pid_t process) {
  const auto status = read_proc(Tracee(process).proc("status"));
  const auto pids = proc_field(status, "NSpid");
  return inmates_[process] = {
             static_cast<int>(parse_integer(pids.substr(pids.rfind('\t') + 1)).value_or(0))};
}

int JailTree::admit(pid_t process, const JailCommand& command) {
  attach_to(process);
  for (const auto& [resource, limit] : parts_.spec.asked.resources)
    prlimit(process, static_cast<__rlimit_resource>(resource), &limit, nullptr);
  auto& thread = add_root(process, fmt::format("command {}", newcomers_));
  thread.birth = {newcomers_++};
  thread.next_argv = command.program.argv;
  users_.set(process, command.program.user.value_or(JailUser{}));
  has_made_a_terminal_ = has_made_a_terminal_ || command.on_terminal;
  auto& inmate = add_inmate(process);
  inmate.is_newcomer = true;
  return inmate.pid;
}

pid_t JailTree::outside(int pid) const {
  const auto found = std::ranges::find(inmates_, pid, [](auto& entry) { return entry.second.pid; });
  return found == inmates_.end() ? 0 : found->first;
}

void JailTree::release(int pid, int exit_code) {
  const auto inmate = inmates_.find(outside(pid));
  if (inmate == inmates_.end() || !inmate->second.exit) return;
  inmate->second.exit = {exit_code};
  ptrace(PTRACE_INTERRUPT, inmate->second.exiting_thread, nullptr, nullptr);
}

std::map<int, Jail::Member> JailTree::members() {
  std::map<int, Jail::Member> all;
  for (const auto& [process, inmate] : inmates_) {
    const auto status = read_proc(Tracee(process).proc("status"));
    const auto inside = [&](std::string_view name) {
      const auto ids = proc_field(status, name);
      return static_cast<int>(parse_integer(ids.substr(ids.rfind('\t') + 1)).value_or(0));
    };
    all[inmate.pid] = {inside("NSpgid"), inside("NSsid"), users_.of(process)};
  }
  return all;
}

void JailTree::check_memory() const {
  std::size_t bytes = 0;
  for (const auto& [process, inmate] : inmates_) {
    const auto status = inmate.is_newcomer ? "" : read_proc(Tracee(process).proc("status"));
    for (const char* kind : {"RssAnon", "RssShmem"})
      bytes += std::strtoull(std::string(proc_field(status, kind)).c_str(), nullptr, 10) << 10;
  }
  if (bytes > jail_memory_limit)
    pass_jail_limit(fmt::format("{} GiB of memory", jail_memory_limit >> 30));
}

JailWatcher::Moment JailTree::moment_of(const Thread& thread) {
  auto moment = thread.birth;
  moment.push_back(thread.children);
  return moment;
}

void JailTree::on_entry(Thread& thread, Syscall& call) {
  const auto entry = call;
  const auto number = call.number();
  auto interrupted = std::exchange(thread.interrupted_wait, std::nullopt);
  const auto kinds = file_call_kinds();
  const auto file_call = std::ranges::find(kinds, number, &FileCallKind::number);
  const auto* simulated = find_simulated_call(number);
  bool sees_exit = number == SYS_sched_getaffinity;
  if (number == SYS_execve || number == SYS_execveat) {
    sees_exit = begin_exec(thread, call);
  } else if (number == SYS_exit_group) {
    sees_exit = begin_exit(thread, call);
  } else if (number == SYS_connect) {
    sees_exit = begin_connect(thread, call);
  } else if (number == SYS_sched_setaffinity) {
    call.answer(0);
  } else if (simulated != nullptr && simulated->role == Role::starts) {
    if (threads_.size() >= parts_.spec.asked.threads.value_or(SIZE_MAX)) call.answer(-EAGAIN);
  } else if (file_call != kinds.end()) {
    sees_exit = begin_file_call(thread, call, *file_call);
  } else if (!users_.answer(call, thread.process) && simulated != nullptr) {
    sees_exit = simulate_time(thread, simulated->role, call, interrupted) || sees_exit;
  }
  if (sees_exit) thread.entry = entry;
}

// Every guest has two cores, whatever the machine and its other runs leave it.
void JailTree::leave(const Syscall& entry, Syscall& exit) {
  if (entry.number() != SYS_sched_getaffinity || exit.result() <= 0) return;
  const std::array<std::uint64_t, sizeof(cpu_set_t) / 8> two{3};
  exit.tracee().write_bytes(entry.argument(2), two.data(),
                            std::min<std::size_t>(exit.result(), sizeof two));
}

bool JailTree::begin_exec(Thread& thread, Syscall& call) {
  auto& inmate = inmates_[thread.process];
  if (inmate.is_newcomer) return false;
  const auto& tracee = call.tracee();
  const int path_index = call.number() == SYS_execve ? 0 : 1;
  thread.next_argv = tracee.read_words(call.argument(path_index + 1), longest_exec_argument);
  const auto [error, instead] = parts_.watcher.before_exec(inmate.pid, thread.next_argv);
  inmate.next_user = instead ? instead->user : std::nullopt;
  if (error != 0) call.answer(-error);
  if (!instead) return false;
  const auto place = [&](const std::string& text) {
    return workspace_.place(tracee, {text.c_str(), text.size() + 1});
  };
  std::vector<Word> argv(instead->argv.size() + 1);
  std::ranges::transform(instead->argv, argv.begin(), place);
  call.set_argument(path_index, place(instead->path));
  call.set_argument(path_index + 1,
                    workspace_.place(tracee, {reinterpret_cast<const char*>(argv.data()),
                                              argv.size() * sizeof(Word)}));
  thread.next_argv = instead->argv;
  return true;
}

// One that must wait pauses in place of the call, and makes it again whenever it is woken.
bool JailTree::begin_exit(Thread& thread, Syscall& call) {
  constexpr long restart_always = -513;
  auto& inmate = inmates_[thread.process];
  if (!inmate.exit) {
    inmate.exit =
        parts_.watcher.before_exit(moment_of(thread), inmate.pid, call.int_argument(0) & 0xff);
  }
  if (!inmate.exit->waits) {
    call.set_argument(0, inmate.exit->code);
    return false;
  }
  inmate.exiting_thread = thread.tracee.id();
  has_begun_to_wait_ = true;
  call.set_number(SYS_pause);
  thread.finish = [](Syscall& exit) { exit.set_result(restart_always); };
  return true;
}

bool JailTree::begin_connect(Thread& thread, Syscall& call) {
  constexpr int name_service = 53;
  const auto address = read_address(call.tracee(), call.argument(1), call.argument(2));
  const int pid = inmates_[thread.process].pid;
  if (!address) return false;
  if (address->port) {
    parts_.watcher.on_connect(pid, !address->is_loopback() || address->port == name_service);
    return false;
  }
  // The C library tries a few sockets that are seldom there.
  thread.finish = [this, pid](Syscall& exit) {
    if (exit.result() != -ENOENT) parts_.watcher.on_connect(pid, /*to_the_outside=*/false);
  };
  return true;
}

void JailTree::on_birth(const Thread& parent, pid_t child, pid_t process) {
  if (threads_.size() > jail_thread_limit)
    pass_jail_limit(fmt::format("{} processes and threads at once", jail_thread_limit));
  if (process != child) return;
  users_.inherit(parent.process, child);
  parts_.watcher.on_birth(threads_.at(child).birth, inmates_[parent.process].pid,
                          add_inmate(child).pid);
}

void JailTree::on_exec(Thread& thread, pid_t former) {
  auto& inmate = inmates_[thread.tracee.id()];
  inmate.is_newcomer = false;
  if (inmate.next_user) users_.set(thread.tracee.id(), *std::exchange(inmate.next_user, {}));
  if (const auto caller = threads_.find(former); caller != threads_.end())
    parts_.watcher.on_exec(moment_of(thread), inmate.pid, std::move(caller->second.next_argv),
                           files::link_text(thread.tracee.proc("cwd")));
}

int JailTree::begin_program(Thread& thread) {
  return install_vdso(thread.tracee, published_, *thread.random);
}

int JailTree::on_signal(Thread& thread, int signal) {
  const auto& exit = inmates_[thread.process].exit;
  return signal == SIGTERM && exit && exit->ignores_term ? 0 : TimedTree::on_signal(thread, signal);
}

void JailTree::on_end(pid_t id, int status) {
  if (const auto inmate = inmates_.extract(id); inmate && threads_.contains(id)) {
    parts_.watcher.on_end(moment_of(threads_.at(id)), inmate.mapped().pid, status);
    users_.forget(id);
  }
  TimedTree::on_end(id, status);
  if (parts_.root.is_full()) pass_jail_limit(fmt::format("{} MiB of files", jail_disk_limit >> 20));
}

}  // namespace misfire::tracer
