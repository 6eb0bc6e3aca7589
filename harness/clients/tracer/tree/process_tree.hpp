// One traced program and all that it starts. It leads their calls on files to the private view, and
// keeps every deadline that they set. A `Supervisor` owns it, and hands it its threads' stops.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/clients/run/run_context.hpp"
#include "harness/clients/tracer/children/child_recorder.hpp"
#include "harness/clients/tracer/children/replayed_child.hpp"
#include "harness/clients/tracer/file_calls/file_calls.hpp"
#include "harness/clients/tracer/network/guard.hpp"
#include "harness/clients/tracer/stacks/stack_recorder.hpp"
#include "harness/clients/tracer/thread/pid_map.hpp"
#include "harness/clients/tracer/thread/tree_watcher.hpp"
#include "harness/clients/tracer/thread/waits.hpp"
#include "harness/clients/tracer/time/socket_timeouts.hpp"
#include "harness/clients/tracer/time/timers.hpp"
#include "harness/clients/tracer/tree/calls.hpp"
#include "harness/sim/random.hpp"

namespace misfire::tracer {

class ProcessTree {
 public:
  // With no `guard` the tree is on the real clock, and only its files are looked after. A tree with
  // a `watcher` is the service's.
  ProcessTree(const RunContext& context, Guard* guard, const std::string& folder,
              TreeWatcher* watcher = nullptr);
  ProcessTree(const ProcessTree&) = delete;
  ProcessTree& operator=(const ProcessTree&) = delete;

  // `client` must not have run yet. Its randomness follows from `name`. Throws CannotTrace.
  void trace(pid_t client, std::string_view name = "client");
  // For a process that this thread traces already.
  void adopt(pid_t client, std::string_view name = "client");

  // For a run that is over.
  void finish() {
    if (stacks_) stacks_->finish();
    if (children_) children_->finish(*context_.segment.children.record_to);
  }

  bool client_ended() const { return !threads_.contains(client_); }
  bool tree_ended() const { return threads_.empty(); }
  std::optional<int> client_status() const { return client_status_; }
  // Signals the process at the other end of our `socket`, unless that is the client itself. With
  // `to_the_client` it signals that, and SIGKILL then ends the whole tree.
  bool send_signal(int socket, int signal) const;
  // A bit for each signal that the client has a handler for, from bit 0 for signal 1.
  std::uint64_t caught_signals() const;
  bool is_one_thread() const { return threads_.size() == 1; }

  std::optional<Duration> next_deadline() const;
  // Ends the wait, or fires the timer, that is due first.
  void fire_next();
  // For after each step of the world's. Returns whether that has woken a process.
  bool advance_replayed_children();

  // "curl in poll", for each process of an idle tree. Throws Unmodelled for an unknown wait.
  std::string describe_waits() const;

  // Called when a client of one process is about to connect or to start another. If it returns
  // true, that thread is kept from doing so, and counts as asleep.
  void before_connect_or_fork(std::function<bool()> keep) { keep_ = std::move(keep); }
  // A reason that shows without stopping the client. Empty if there is none.
  std::string reason_not_to_copy() const;

  struct Resting {
    Tracee tracee;
    bool is_stopped = false;
    std::optional<Syscall> entry;
  };
  struct Memory {
    struct OfThread {
      pid_t first_id = 0;
      Random random;
      bool watches_opens = false;
      std::optional<Wait> wait;
      std::uint64_t order = 0;
      Birth birth;
      std::uint32_t children = 0;
    };
    std::vector<OfThread> threads;
    Timers timers;
    SocketTimeouts socket_timeouts;
    std::uint64_t deadlines_set = 0;
  };
  // These two are for an idle client, and list its main thread first. Throws SnapshotError.
  Memory memory() const;
  std::vector<Resting> resting_threads() const;
  // Lets the stopped threads of an adopted copy run.
  void take_over(const std::vector<pid_t>& ids, const Memory& memory,
                 const std::map<ino_t, ino_t>& new_sockets);

 private:
  friend class Supervisor;

  struct Thread {
    explicit Thread(pid_t id) : tracee(id), sleeper(tracee) {}

    Tracee tracee;
    Sleeper sleeper;
    pid_t process = 0;
    std::optional<Random> random;  // Given by its parent. Until then it is not let run.
    Birth birth{0};
    std::uint32_t children = 0;
    Duration clock_offset{};  // How far its clocks are ahead of the world's.
    bool held = false;
    bool job_stopped = false;
    bool kept_at_entry = false;
    bool watches_opens = false;
    std::optional<Syscall> entry;  // Of a call whose exit must be seen.
    bool adds_a_filter = false;    // In place of that call, which it then makes again.
    FileCall::Finish finish;
    std::optional<Wait> wait;
    std::optional<Wait> interrupted_wait;
    std::optional<Duration> deadline;  // Of its wait, or of its call on a socket with a timeout.
    std::uint64_t order = 0;
    std::int64_t switches_at_deadline = -1;
    bool timed_out = false;
    int naps = 0;
    std::vector<std::string> next_argv;  // Of an exec that it has begun, for the watcher.
  };

  bool all_fell_asleep();
  bool all_stayed_asleep();
  void note_idleness();
  // Of the live processes, and of the children that they have waited for.
  Duration cpu_time() const;
  void publish_time();
  // Whether the thread is one of this tree's, though it may be too new to have been reported.
  bool has_newborn(pid_t id) const;
  void handle(pid_t id, int status);
  int on_stop(Thread& thread, int event, int signal);
  void on_entry(Thread& thread, Syscall& call);
  // Returns whether the call's exit must be seen.
  bool simulate(Thread& thread, Role role, Syscall& call, std::optional<Wait>& interrupted);
  bool begin_timed_call(Thread& thread, Syscall& call, std::optional<Wait>& interrupted);
  void add_filter_before(Thread& thread, Syscall& call, const std::vector<sock_filter>& filter,
                         unsigned flags);
  void take_turn_to_bind(Syscall& call);
  void on_exit(Thread& thread, Syscall& call);
  void on_birth(Thread& parent);
  void adopt_orphans();
  void start(Thread& thread, pid_t process, std::uint64_t seed);
  int on_exec(Thread& thread);
  // Returns a signal, as `install_vdso` does.
  int begin_child_program(Thread& thread);
  std::optional<Duration> next_due_of_replayed_children() const;
  std::optional<Duration> next_own_deadline() const;
  void on_signal(Thread& thread, int signal);
  void on_death(pid_t id);
  void let_next_connect(pid_t done);
  void read_clock(Syscall& call, Duration now);
  bool spinners_wait_for_the_clock();
  bool process_is_exiting() const;
  void time_socket_calls();
  void set_deadline(Thread& thread, std::optional<Duration> deadline);
  const Thread* first_to_wake() const;
  bool is_one_process() const;
  std::vector<const Thread*> main_thread_first() const;
  static std::uint64_t signals_caught_by(const Tracee& thread);
  static void resume(const Thread& thread, int signal);

  const RunContext& context_;
  World& world_;
  Turn& turn_;
  Guard* guard_;
  TreeWatcher* watcher_;
  pid_t client_ = 0;
  std::optional<int> client_status_;
  std::map<pid_t, Thread> threads_;
  pid_t last_busy_ = 0;
  Timers timers_;
  SocketTimeouts socket_timeouts_;
  PidMap pid_map_;
  Workspace workspace_;
  FileContext files_;
  std::optional<StackRecorder> stacks_;
  std::optional<ChildRecorder> children_;
  std::map<pid_t, ReplayedChild> replayed_;
  std::deque<pid_t> connecting_;  // To a fake. Only the first may go on, so its socket is known.
  std::function<bool()> keep_;
  std::uint64_t deadlines_set_ = 0;
  Duration published_ = world_.now();
  bool has_begun_to_wait_ = false;  // A thread has, or has ended.
  bool has_chosen_cores_ = false;
  std::int64_t clock_calls_ = 0;
  std::set<pid_t> may_be_spinning_;  // Since the tree was last idle.
  int spins_in_company_ = 0;
  bool spinners_were_alone_ = false;
  Duration spin_step_{};
  Duration spin_step_wanted_{};
};

}  // namespace misfire::tracer
