// Gives each request of a run the stack of the code that made it. Stacks are tied to connections,
// and not to the order in which requests arrive, so concurrent requests are never mixed up.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "harness/clients/run/run_context.hpp"
#include "harness/clients/tracer/stacks/compiled/compiled_program.hpp"
#include "harness/clients/tracer/stacks/marker.hpp"
#include "harness/clients/tracer/stacks/relays.hpp"

namespace misfire::tracer {

class StackRecorder {
 public:
  explicit StackRecorder(const RunContext& context) : context_(context) {}

  // At a call's entry. Returns whether it was a marker, which has then been answered.
  bool take_marker(Syscall& call, pid_t process);
  // The further calls at which the process must stop, on descriptors other than the standard three.
  // It is empty unless its program was compiled from the user's code.
  std::vector<long> calls_to_watch(pid_t process) const;
  // At a call's entry. Takes a compiled program's stack.
  void on_call(const Syscall& call, pid_t process);
  // At a SIGTRAP. Returns whether it came from a breakpoint of misfire's.
  bool take_breakpoint(const Tracee& thread, pid_t process);
  // At a call's entry, once the view and the guard have had it.
  void follow_unix_sockets(const Syscall& call, pid_t process);
  // At the entry of a `connect`, once the guard has had it. Returns whether it leads to a fake.
  // Only one such call may be under way at a time, since the fake cannot tell whose connection it
  // gets.
  bool begin_connect(const Syscall& call, pid_t process);
  // At that call's exit.
  void end_connect(const Syscall& call, pid_t process);
  void on_birth(pid_t parent, pid_t parents_process, pid_t child, pid_t childs_process);
  // `former` is the id that the calling thread had.
  void on_exec(const Tracee& process, pid_t former);
  void on_end(pid_t id, int status);
  // Puts the stacks in the ledger.
  void finish();

 private:
  using Frames = std::vector<StackFrame>;

  struct Process {
    std::shared_ptr<Stack> start = std::make_shared<Stack>();  // What started its program.
    pid_t main_id = 0;  // Of the process that began that program, and not of a fork.
    std::filesystem::path first_folder;
    std::shared_ptr<CompiledProgram> compiled{};
  };
  // What a thread has told, for what it does next.
  struct Pending {
    Frames for_children;
    Frames for_connect;
  };
  struct Told {
    std::size_t calls_before = 0;
    std::int32_t stream = 0;
    Stack stack;
  };
  struct Connection {
    std::shared_ptr<Stack> start;  // Of the program that opened it.
    std::vector<Told> told{};
    std::size_t next = 0;  // The first of `told` that no request has used.
  };

  Frames described(Frames frames, const Tracee& thread, const Process& process);
  Frames compiled_frames(const Tracee& thread, const Process& process);
  void drop_event_loops(Stack& stack) const;
  Stack stack_from(Frames frames, pid_t process);
  void tell(ino_t socket, std::int32_t stream, Stack stack);
  Stack stack_of_connect(const Syscall& call, pid_t process);
  static const Stack& stack_of(const Call& call, std::size_t index, Connection& connection);

  const RunContext& context_;
  std::map<pid_t, Process> processes_;
  std::map<pid_t, Pending> threads_;
  std::vector<std::shared_ptr<Stack>> programs_;
  std::set<std::string> event_loops_;  // The lines of compiled code that run one.
  Relays relays_;
  std::map<ino_t, Stack> before_connect_;
  std::map<ino_t, std::size_t> connection_of_;
  std::map<std::size_t, Connection> connections_;  // By index into `Ledger::connects`.
};

}  // namespace misfire::tracer
