#include "harness/clients/tracer/stacks/stack_recorder.hpp"

#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "harness/base/files.hpp"
#include "harness/base/strings.hpp"
#include "harness/clients/tracer/network/address.hpp"
#include "harness/history/frames.hpp"

namespace misfire::tracer {
namespace {

constexpr auto calls_that_write =
    std::to_array<long>({SYS_write, SYS_writev, SYS_sendto, SYS_sendmsg});
constexpr auto calls_that_sleep = std::to_array<long>({SYS_nanosleep, SYS_clock_nanosleep});
// Code that waits for a reply of its own uses `poll`, or simply reads.
constexpr auto calls_of_event_loops = std::to_array<long>({SYS_epoll_wait, SYS_epoll_pwait});

// A line that is waiting for the request says more than one that only started its task.
int worth_of(const Stack& stack) {
  const auto own = std::ranges::find_if(stack.frames, &StackFrame::is_users);
  return own == stack.frames.end() ? 0 : own->only_started ? 1 : 2;
}

bool leads_to_a_fake(const Syscall& call, const Bridge& bridge) {
  const auto address = read_address(call.tracee(), call.argument(1), call.argument(2));
  return address && std::ranges::any_of(bridge.endpoints(), [&](const Bridge::Endpoint& endpoint) {
           return address->port
                      ? address->is_loopback() && address->port == endpoint.listener.port()
                      : same_file(address->host, endpoint.listener.path());
         });
}

}  // namespace

StackRecorder::Frames StackRecorder::described(Frames frames, const Tracee& thread,
                                               const Process& process) {
  for (auto& frame : frames) {
    if (frame.activation != 0) frame.activation += process.start->program;
    // A shell names its script as it was given, and may have changed folder since.
    const std::string first = process.first_folder / frame.file;
    frame.file = frame.file.starts_with('/') || context_.own_code->has(first)
                     ? first
                     : files::link_text(thread.proc("cwd")) + '/' + frame.file;
    context_.own_code->describe(frame);
  }
  return frames;
}

Stack StackRecorder::stack_from(Frames frames, pid_t process) {
  const auto& start = *processes_[process].start;
  if (std::ranges::none_of(frames, &StackFrame::is_users)) return start;
  frames.insert(frames.end(), start.frames.begin(), start.frames.end());
  return {std::move(frames)};
}

bool StackRecorder::take_marker(Syscall& call, pid_t process) {
  auto marker = read_marker(call);
  if (!marker) return false;
  call.answer(-ENOENT);
  const auto& thread = call.tracee();
  auto frames = described(std::move(marker->frames), thread, processes_[process]);
  if (marker->target == Marker::Target::socket) {
    tell(thread.inode_of(marker->descriptor), marker->stream,
         stack_from(std::move(frames), process));
  } else {
    auto& pending = threads_[thread.id()];
    (marker->target == Marker::Target::child ? pending.for_children : pending.for_connect) =
        std::move(frames);
  }
  return true;
}

std::vector<long> StackRecorder::calls_to_watch(pid_t process) const {
  const auto& compiled = processes_.at(process).compiled;
  if (!compiled) return {};
  std::vector<long> calls(calls_that_write.begin(), calls_that_write.end());
  if (compiled->waits_in_place())
    calls.insert(calls.end(), calls_of_event_loops.begin(), calls_of_event_loops.end());
  return calls;
}

StackRecorder::Frames StackRecorder::compiled_frames(const Tracee& thread, const Process& process) {
  return described(process.compiled->origin_of_call(thread).frames, thread, process);
}

void StackRecorder::on_call(const Syscall& call, pid_t process) {
  const auto& caller = processes_[process];
  if (!caller.compiled) return;
  const auto& thread = call.tracee();
  const auto is_one_of = [&](const auto& calls) {
    return std::ranges::count(calls, call.number()) > 0;
  };
  if (call.number() == SYS_connect) {
    threads_[thread.id()].for_connect = compiled_frames(thread, caller);
  } else if (is_one_of(calls_that_write)) {
    const auto socket = thread.inode_of(call.argument(0));
    if (!connection_of_.contains(socket)) return;
    auto [frames, stream] = caller.compiled->origin_of_call(thread);
    tell(socket, stream, stack_from(described(std::move(frames), thread, caller), process));
  } else if (caller.compiled->waits_in_place() &&
             (is_one_of(calls_that_sleep) || is_one_of(calls_of_event_loops))) {
    const auto frames = compiled_frames(thread, caller);
    if (is_one_of(calls_of_event_loops) && !frames.empty()) event_loops_.insert(line_of(frames[0]));
  }
}

bool StackRecorder::take_breakpoint(const Tracee& thread, pid_t process) {
  const auto& compiled = processes_[process].compiled;
  return compiled && compiled->take_breakpoint(thread);
}

// A line such as `io.run()` is under every task's requests, and it makes none. Nor do its callers.
void StackRecorder::drop_event_loops(Stack& stack) const {
  const auto loop = std::ranges::find_if(
      stack.frames, [&](const StackFrame& frame) { return event_loops_.contains(line_of(frame)); });
  stack.frames.erase(loop, stack.frames.end());
}

void StackRecorder::tell(ino_t socket, std::int32_t stream, Stack stack) {
  const auto connection = connection_of_.find(socket);
  if (connection == connection_of_.end()) return void(before_connect_[socket] = std::move(stack));
  // What was sent before belongs to earlier requests.
  context_.bridge.catch_up();
  const auto calls = context_.world.ledger().calls.size();
  auto& told = connections_.at(connection->second).told;
  if (!told.empty() && told.back().calls_before == calls && told.back().stream == stream) {
    if (worth_of(stack) < worth_of(told.back().stack)) return;
    told.pop_back();
  }
  told.push_back({calls, stream, std::move(stack)});
}

Stack StackRecorder::stack_of_connect(const Syscall& call, pid_t process) {
  const auto told = before_connect_.find(call.tracee().inode_of(call.argument(0)));
  return told != before_connect_.end()
             ? told->second
             : stack_from(threads_[call.tracee().id()].for_connect, process);
}

void StackRecorder::follow_unix_sockets(const Syscall& call, pid_t process) {
  if (call.number() == SYS_listen)
    return relays_.on_listen(process, processes_[process].start->program);
  if (call.number() != SYS_bind && call.number() != SYS_connect) return;
  const auto address = read_address(call.tracee(), call.argument(1), call.argument(2));
  if (!address || address->port) return;
  if (call.number() == SYS_bind) return relays_.on_bind(process, address->host);
  const auto relay = relays_.listener_at(address->host);
  if (!relay) return;
  context_.bridge.catch_up();
  relays_.on_visit(*relay, process, stack_of_connect(call, process),
                   context_.world.ledger().calls.size());
}

bool StackRecorder::begin_connect(const Syscall& call, pid_t process) {
  auto& attempts = context_.world.ledger().connects;
  if (call.number() >= 0 && leads_to_a_fake(call, context_.bridge)) return true;
  if (!attempts.empty() && attempts.back().refused && !attempts.back().stack)
    attempts.back().stack = std::make_shared<Stack>(stack_of_connect(call, process));
  return false;
}

void StackRecorder::end_connect(const Syscall& call, pid_t process) {
  auto& attempts = context_.world.ledger().connects;
  const auto accepted =
      std::find_if_not(attempts.rbegin(), attempts.rend(), std::mem_fn(&ConnectAttempt::refused));
  if (accepted == attempts.rend() || accepted->stack) return;
  const std::size_t index = attempts.rend() - accepted - 1;
  const auto socket = call.tracee().inode_of(call.argument(0));
  accepted->stack = std::make_shared<Stack>(stack_of_connect(call, process));
  threads_[call.tracee().id()].for_connect.clear();
  connection_of_[socket] = index;
  auto opened = *accepted->stack;
  // Compiled code tells at each write. With no line there, another's request may be on its way.
  const auto& opener = processes_[process];
  for (auto i = opener.start->frames.size(); opener.compiled && i < opened.frames.size(); ++i)
    opened.frames[opened.frames.size() - 1 - i].only_started = true;
  connections_.emplace(index, Connection{opener.start, {{0, 0, std::move(opened)}}});
}

void StackRecorder::on_birth(pid_t parent, pid_t parents_process, pid_t child,
                             pid_t childs_process) {
  const auto& parents = processes_[parents_process];
  if (child != childs_process) {
    if (parents.compiled) parents.compiled->on_new_thread(Tracee(parent));
    return;
  }
  processes_[child] = parents;
  threads_[child] = threads_[parent];
  if (parents.compiled) threads_[child].for_children = compiled_frames(Tracee(parent), parents);
}

void StackRecorder::on_exec(const Tracee& process, pid_t former) {
  const auto id = process.id();
  auto start = std::make_shared<Stack>(
      Stack{stack_from(std::move(threads_[former].for_children), id).frames});
  threads_.erase(former);
  threads_.erase(id);
  programs_.push_back(start);
  start->program = programs_.size();
  if (!start->frames.empty()) {
    const auto words = read_proc(process.proc("cmdline"));
    for (const auto word : split(words, '\0')) start->command_line.emplace_back(word);
  }
  processes_[id] = {std::move(start), id, files::link_text(process.proc("cwd")),
                    CompiledProgram::of(process, *context_.own_code)};
}

void StackRecorder::on_end(pid_t id, int status) {
  constexpr int by_a_signal = 128;
  threads_.erase(id);
  relays_.on_end(id, context_.world.ledger().calls.size());
  const auto process = processes_.extract(id);
  if (process && process.mapped().main_id == id)
    process.mapped().start->exit_code =
        WIFEXITED(status) ? WEXITSTATUS(status) : by_a_signal + WTERMSIG(status);
}

// The best that was told on its connection since the request before it, and the latest of those.
const Stack& StackRecorder::stack_of(const Call& call, std::size_t index, Connection& connection) {
  const auto& all = connection.told;
  const auto of_its_stream = std::ranges::find(all, call.stream, &Told::stream);
  if (call.multiplexed() && of_its_stream != all.end()) return of_its_stream->stack;
  const auto* best = connection.start.get();
  for (; connection.next < all.size() && all[connection.next].calls_before <= index;
       ++connection.next) {
    const auto& told = all[connection.next];
    if (told.stream == 0 &&
        (best == connection.start.get() || worth_of(told.stack) >= worth_of(*best)))
      best = &told.stack;
  }
  return *best;
}

void StackRecorder::finish() {
  auto& ledger = context_.world.ledger();
  for (auto& [index, connection] : connections_) {
    for (auto& told : connection.told) {
      drop_event_loops(told.stack);
      if (worth_of(told.stack) == 0) told.stack = *connection.start;
    }
  }
  const auto completed = [&](Stack stack) {
    drop_event_loops(stack);
    if (stack.program != 0) stack.exit_code = programs_[stack.program - 1]->exit_code;
    return worth_of(stack) == 0 ? nullptr : std::make_shared<const Stack>(std::move(stack));
  };
  for (auto& attempt : ledger.connects) {
    if (attempt.stack) attempt.stack = completed(*attempt.stack);
  }
  for (std::size_t i = 0; i < ledger.calls.size(); ++i) {
    auto& call = ledger.calls[i];
    const auto found = connections_.find(call.connection);
    if (found == connections_.end()) continue;
    auto& connection = found->second;
    // A relay that tells of its own lines is the user's code.
    const auto caller = connection.told.size() == 1
                            ? relays_.caller_of(call, connection.start->program, i)
                            : std::nullopt;
    call.stack = completed(caller ? *caller : stack_of(call, i, connection));
  }
}

}  // namespace misfire::tracer
