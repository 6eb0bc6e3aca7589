#include "harness/clients/tracer/children/child_recorder.hpp"

#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "harness/base/strings.hpp"

namespace misfire::tracer {
namespace {

// Each of these has a descriptor as its first argument, apart from `kill`.
constexpr auto recorded_calls = std::to_array<long>(
    {SYS_write,           SYS_writev,    SYS_read,    SYS_readv,    SYS_pread64,  SYS_preadv,
     SYS_preadv2,         SYS_pwrite64,  SYS_pwritev, SYS_pwritev2, SYS_recvfrom, SYS_recvmsg,
     SYS_sendto,          SYS_sendmsg,   SYS_splice,  SYS_tee,      SYS_vmsplice, SYS_sendfile,
     SYS_copy_file_range, SYS_ftruncate, SYS_kill});

std::vector<int> descriptors_of(const Syscall& call) {
  switch (call.number()) {
    case SYS_splice:
    case SYS_copy_file_range:
      return {call.int_argument(0), call.int_argument(2)};
    case SYS_tee:
    case SYS_sendfile:
      return {call.int_argument(0), call.int_argument(1)};
    default:
      return {call.int_argument(0)};
  }
}

std::optional<files::FileId> file_behind(const Tracee& thread, int descriptor) {
  const auto status = status_of_descriptor(thread, descriptor);
  return status ? std::optional(files::FileId(status->st_dev, status->st_ino)) : std::nullopt;
}

std::string bytes_written(const Syscall& entry, std::size_t size) {
  const auto& thread = entry.tracee();
  std::string bytes;
  for (Word i = 0; bytes.size() < size; ++i) {
    const auto piece = entry.number() == SYS_write
                           ? iovec{reinterpret_cast<void*>(entry.argument(1)), size}
                           : thread.read<iovec>(entry.argument(1) + i * sizeof(iovec));
    const auto have = bytes.size();
    bytes.resize(std::min(size, have + piece.iov_len));
    thread.read_into(reinterpret_cast<Word>(piece.iov_base), &bytes[have], bytes.size() - have);
  }
  return bytes;
}

std::optional<Address> address_of(const Syscall& call) {
  const auto& thread = call.tracee();
  switch (call.number()) {
    case SYS_bind:
    case SYS_connect:
      return read_address(thread, call.argument(1), call.argument(2));
    case SYS_sendto:
      return read_address(thread, call.argument(4), call.argument(5));
    case SYS_sendmsg: {
      const auto message = thread.read<msghdr>(call.argument(1));
      return read_address(thread, reinterpret_cast<Word>(message.msg_name), message.msg_namelen);
    }
    default:
      return std::nullopt;
  }
}

}  // namespace

std::span<const long> calls_to_record_children() {
  return recorded_calls;
}

ChildRecorder::Programs ChildRecorder::programs_of(pid_t process) const {
  const auto found = by_process_.find(process);
  auto programs = found == by_process_.end() ? Programs{} : found->second;
  std::erase_if(programs, std::mem_fn(&Program::is_unfit));
  return programs;
}

void ChildRecorder::on_exec(pid_t process, ProgramSetup setup) {
  auto& program = programs_.emplace_back(
      Program{process, std::move(setup), context_.world.now(), recording_.events().size()});
  program.recording.key = program.setup.key;
  program.all_processes.insert(process);
  by_process_[process].push_back(&program);
}

void ChildRecorder::on_birth(pid_t parent, pid_t child) {
  for (auto* program : by_process_[child] = programs_of(parent))
    program->all_processes.insert(child);
}

void ChildRecorder::on_file(pid_t process, const files::Entry& entry, FileUse use) {
  const auto programs = programs_of(process);
  const bool is_listed = use == FileUse::lists;
  if (const auto parts = split(entry.path, '/'); parts.size() > 1 && parts[1] == "proc") {
    const auto other = parts.size() > 2 ? parse_integer(parts[2]) : std::nullopt;
    for (auto* program : programs) {
      program->leave_out_if(other ? !program->all_processes.contains(static_cast<pid_t>(*other))
                                  : is_listed);
    }
  }
  if (programs.empty() || entry.type == S_IFCHR || context_.view.is_exempt(entry)) return;
  const std::pair path(context_.particulars.hide(entry.path), is_listed);
  for (auto* program : programs) {
    const bool is_inherited = program->setup.inherited.contains(entry.id);
    program->leave_out_if(use == FileUse::changes || entry.type == S_IFIFO);
    if (!program->is_unfit && !is_inherited && !program->recording.files.contains(path))
      program->recording.files[path] = hash_of_file(context_.view, entry.path, is_listed);
  }
}

void ChildRecorder::on_signal(const Tracee& thread, pid_t process) {
  siginfo_t signal{};
  ptrace(PTRACE_GETSIGINFO, thread.id(), nullptr, &signal);
  const bool was_sent = signal.si_code == SI_USER || signal.si_code == SI_TKILL;
  for (auto* program : programs_of(process))
    program->leave_out_if(was_sent && !program->all_processes.contains(signal.si_pid));
}

void ChildRecorder::catch_up(Program& program) {
  for (const auto& events = recording_.events(); program.seen < events.size(); ++program.seen) {
    auto event = events[program.seen];
    const auto own = program.connections.find(event.connection);
    // Its turn would depend on another program, which a replay of it knows nothing of.
    program.leave_out_if(event.kind == Event::sent && event.value > 0 &&
                         program.connections.contains(event.connection) !=
                             program.connections.contains(events[program.seen - 1].connection));
    if (!event.is_on_a_connection() || own == program.connections.end()) continue;
    // The port may not be open in another run.
    program.leave_out_if(event.kind == Event::accepted && event.value != 0);
    event.connection = own->second;
    event.at -= program.start;
    event.text = context_.particulars.hide(std::move(event.text));
    program.recording.events.push_back(std::move(event));
  }
}

void ChildRecorder::add(Program& program, Event event) {
  catch_up(program);
  event.at = context_.world.now() - program.start;
  program.recording.events.push_back(std::move(event));
}

// Returns whether it connects to a fake.
bool ChildRecorder::on_network_call(const Syscall& call, const Syscall& guarded,
                                    const Programs& programs) {
  const auto& events = recording_.events();
  const bool is_answered = guarded.number() < 0;
  if (call.number() == SYS_connect &&
      std::exchange(attempts_seen_, events.size()) != events.size() &&
      events.back().kind == Event::attempted) {
    for (auto* program : programs) add(*program, events.back());
    return !is_answered;
  }
  const auto address = address_of(call);
  // libc looks for several services that are seldom there.
  if (!address || (is_answered && guarded.result() == -ENOENT)) return false;
  for (auto* program : programs) {
    if (call.number() == SYS_bind && address->host.starts_with('@'))
      program->own_sockets.insert(*address);
    program->leave_out_if(!program->own_sockets.contains(*address));
  }
  return false;
}

bool ChildRecorder::on_entry(const Syscall& call, const Syscall& guarded, pid_t process) {
  if (on_network_call(call, guarded, programs_of(process))) return true;
  const auto programs = programs_of(process);
  for (auto* program : programs) {
    ++program->stops;
    program->has_threads = program->has_threads || call.tracee().id() != process;
  }
  if (programs.empty() || std::ranges::count(recorded_calls, call.number()) == 0) return false;
  if (call.number() == SYS_kill) {
    for (auto* program : programs)
      program->leave_out_if(!program->all_processes.contains(call.int_argument(0)));
    return false;
  }
  const bool is_plain_write = call.number() == SYS_write || call.number() == SYS_writev;
  bool prints = false;
  for (const int descriptor : descriptors_of(call)) {
    const auto file = file_behind(call.tracee(), descriptor);
    for (auto* program : programs) {
      if (!file || !program->setup.inherited.contains(*file)) continue;
      prints = is_plain_write;
      program->leave_out_if(!is_plain_write);
    }
  }
  return prints;
}

void ChildRecorder::claim_connection(const Programs& programs) {
  for (const auto& events = recording_.events(); accepts_seen_ < events.size(); ++accepts_seen_) {
    const auto& event = events[accepts_seen_];
    if (event.kind != Event::accepted) continue;
    for (auto* program : programs) {
      program->connections.emplace(event.connection, program->connections.size());
      // Another thread of it may have acted since.
      program->leave_out_if(program->seen > accepts_seen_);
    }
  }
}

void ChildRecorder::on_exit(const Syscall& entry, long result, pid_t process) {
  context_.bridge.catch_up();
  const auto programs = programs_of(process);
  if (entry.number() == SYS_connect) return claim_connection(programs);
  if (result <= 0 || (entry.number() != SYS_write && entry.number() != SYS_writev)) return;
  const auto file = file_behind(entry.tracee(), entry.int_argument(0));
  const auto bytes = context_.particulars.hide(bytes_written(entry, result));
  for (auto* program : programs) {
    const auto& inherited = program->setup.inherited;
    if (const auto found = file ? inherited.find(*file) : inherited.end(); found != inherited.end())
      add(*program, {Event::printed, {}, static_cast<std::size_t>(found->second), 0, bytes});
  }
}

void ChildRecorder::on_end(pid_t id, int status) {
  const auto programs = programs_of(id);
  by_process_.erase(id);
  for (auto* program : programs) {
    if (program->process != id) continue;
    context_.bridge.catch_up();
    add(*program, {Event::exited, {}, 0, static_cast<std::uint64_t>(WEXITSTATUS(status))});
    const auto lives_on = [&](pid_t process) { return by_process_.contains(process); };
    program->leave_out_if(!WIFEXITED(status) || !recording_.gap().empty() ||
                          std::ranges::any_of(program->all_processes, lives_on));
  }
}

void ChildRecorder::finish(KnownChildren& known) {
  const auto& calls = context_.world.ledger().calls;
  for (auto& program : programs_) {
    auto& recording = program.recording;
    // A small tool takes no longer to run than to replay.
    constexpr std::size_t stops_of_a_small_tool = 100;
    const bool is_slow = !program.connections.empty() || program.has_threads ||
                         program.stops > stops_of_a_small_tool;
    if (program.is_unfit || !is_slow || by_process_.contains(program.process)) continue;
    for (const auto& call : calls) {
      if (!program.connections.contains(call.connection)) continue;
      auto& request = recording.requests.emplace_back();
      std::tie(request.operation, request.command, request.target) =
          std::tie(call.operation, call.command, call.target);
    }
    if (recording.requests.size() < calls.size())
      known[recording.key].push_back(std::move(recording));
  }
}

}  // namespace misfire::tracer
