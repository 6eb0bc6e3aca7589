// The processes of one guest, on the simulated clock. All that can run at one moment runs in one
// step of the scheduler, in the order in which it became ready.
#pragma once

#include <coroutine>
#include <map>
#include <memory>

#include "fakes/guest/kernel/file_tree.hpp"
#include "fakes/guest/kernel/real_side.hpp"
#include "fakes/guest/kernel/terminal.hpp"
#include "fakes/guest/rules/script.hpp"
#include "harness/provider/command.hpp"
#include "harness/provider/jail.hpp"
#include "harness/sim/scheduler.hpp"

namespace misfire::guest {

class Kernel;

// What all the processes of one command line share.
struct Line {
  std::optional<Slowdown> slowdown{};      // Until a program takes it.
  std::optional<ForcedExit> fails_with{};  // Until a program takes it.
  bool is_final = true;                  // False if the same line could print more at a later time.
  std::weak_ptr<ProcessState> player{};  // The latest to begin a script.
  bool input_delayed = false;            // The client has not yet been able to send any.
  std::size_t printed = 0;               // How much it has written for the client.
};

struct ProcessState : std::enable_shared_from_this<ProcessState> {
  explicit ProcessState(Kernel& owner) : kernel(owner) {}

  // Call it when the arguments or the environment have changed.
  void count_memory();

  Kernel& kernel;
  Process process{*this};
  ProcessRow row;
  Caller caller;
  Environment environment;
  Descriptors descriptors;
  std::shared_ptr<Line> line;
  std::shared_ptr<Terminal> terminal;
  // Only the first process of a line has it.
  std::function<void(const Exit&, Cause)> on_exit;

  // Set if it stands for a real process, which then gets its signals.
  std::function<void(int signal, Cause)> pass_signal;
  std::map<int, OnSignal> signal_actions;
  std::vector<int> pending_signals;
  Cause signalled_by = Cause::itself;
  bool is_init = false;            // Pid 1 gets no signal that it has no handler for.
  const Script* script = nullptr;  // One that plays a script is assumed to have handlers.
  std::size_t pieces_played = 0;
  std::optional<ProgramId> record;  // The ledger's entry for the program that it plays.
  std::optional<Time> ends_at;      // If that is known.
  std::optional<Exit> exit;

  Program program;
  Program next_program;  // Replaces `program` when the process next runs.
  Task<int> task;
  std::coroutine_handle<> waiting_at;
  bool ready = false;
  std::optional<Scheduler::Ticket> alarm;
  Holding held;
  std::size_t work = 0;  // Units that do not yet add up to a step.
};

using ProcessStatePtr = std::shared_ptr<ProcessState>;

// The first process of a command line.
struct FirstProcess {
  Words arguments{};
  int pid = 1;
  Caller caller{};
  Environment environment{};
  Descriptors descriptors{};
  std::shared_ptr<Terminal> terminal{};
  std::shared_ptr<Line> line{};
  bool is_init = false;
  Program program{};  // Without one, it does `exec`.
  // Each is called once the rest of that step's work is done.
  std::function<void()> on_start{};
  std::function<void(const Exit&, Cause)> on_exit{};
};

class Kernel : public std::enable_shared_from_this<Kernel> {
 public:
  // The rules must outlive it.
  Kernel(WorldView& world, GuestId id, const std::vector<CommandRule>& rules, Disk disk);
  ~Kernel();

  WorldView& world() { return world_; }
  GuestId id() const { return id_; }
  FileTree& tree() { return tree_; }
  const std::vector<CommandRule>& rules() const { return rules_; }
  // Whether a rule is for this guest's image.
  bool holds(const CommandRule& rule) const;
  // Programs that only this guest has, by name.
  std::map<std::string, Program, std::less<>>& own_programs() { return own_programs_; }
  // Null for a modelled guest.
  std::unique_ptr<RealSide>& real_side() { return real_side_; }
  bool is_real() const { return real_side_ != nullptr; }
  // They act only in a real guest, from its next start.
  AskedLimits& asked_limits() { return asked_limits_; }
  // The TCP ports on which its programs are taken to listen.
  std::set<std::string>& ports() { return ports_; }
  // While it is frozen nothing in it runs, but its clock goes on.
  void freeze(bool frozen);

  // For a process that is in no history, and so takes no pid from the run.
  int spare_pid() { return ++last_spare_pid_; }
  // The new process first runs in a later step.
  ProcessStatePtr launch(FirstProcess first);
  ProcessState& fork(ProcessState& parent, Program program, std::optional<int> pid = {});
  // For work of misfire's own. It is in no table, so it gets no signal.
  ProcessStatePtr start_unlisted(Program program);
  // By pid, with those that have ended and are still to be waited for.
  const std::map<int, ProcessStatePtr>& processes() const { return processes_; }
  void reap(int pid) { processes_.erase(pid); }

  void signal(ProcessState& process, int signal, Cause cause);
  // To each process that `chosen` picks. What that ends is reported when all have had it.
  void signal_each(const std::function<bool(const ProcessState&)>& chosen, int signal, Cause cause);
  void end(ProcessState& process, int code, int signal, Cause cause);

  // Suspends a process until it is woken, which can also be for no reason.
  struct Pause : std::suspend_always {
    ProcessState& process;
    void await_suspend(std::coroutine_handle<> place) const { process.waiting_at = place; }
  };
  Pause pause(ProcessState& process, Deadline deadline = {});
  // Pauses the process until nothing else can run.
  Pause give_way(ProcessState& process);
  void wake(ProcessState& process);
  // False past the limit.
  bool count_steps(std::size_t steps);

 private:
  ProcessState& add(int pid, Program program);
  void run();
  void resume(ProcessState& process);
  void drop_frames(ProcessState& process);
  void finish(ProcessState& process, int code);
  void deliver(ProcessState& process, int signal, Cause cause);
  void report_exits();
  void cancel_alarm(ProcessState& process);
  void schedule();

  WorldView& world_;
  GuestId id_;
  const std::vector<CommandRule>& rules_;
  FileTree tree_;
  std::map<std::string, Program, std::less<>> own_programs_;
  std::set<std::string> ports_;
  AskedLimits asked_limits_;
  std::map<int, ProcessStatePtr> processes_;
  std::vector<ProcessStatePtr> ready_;
  std::vector<ProcessStatePtr> giving_way_;
  std::vector<std::function<void()>> starts_to_report_;
  std::vector<std::function<void()>> exits_to_report_;
  std::map<Scheduler::Ticket, ProcessState*> alarms_;
  std::uint64_t last_alarm_ = 0;
  int last_spare_pid_ = 1 << 22;
  std::optional<Scheduler::Ticket> next_step_;
  ProcessState* current_ = nullptr;
  std::size_t steps_ = 0;
  bool running_ = false;
  bool frozen_ = false;
  bool closing_ = false;
  std::unique_ptr<RealSide> real_side_;
};

}  // namespace misfire::guest
