// One traced program and all that it starts, on a simulated clock. It keeps every deadline that
// they set, and knows when they are idle. A `Supervisor` owns it, and hands it its threads' stops.
// What their other calls do is for a subclass to say.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/clients/bridge/request_order.hpp"
#include "harness/clients/tracer/thread/waits.hpp"
#include "harness/clients/tracer/time/socket_timeouts.hpp"
#include "harness/clients/tracer/time/timers.hpp"
#include "harness/clients/tracer/tree/calls.hpp"
#include "harness/sim/random.hpp"
#include "harness/sim/scheduler.hpp"

namespace misfire::tracer {

class TimedTree {
 public:
  TimedTree(const Scheduler& clock, std::uint64_t seed, Timers timers)
      : clock_(clock), seed_(seed), timers_(std::move(timers)) {}
  TimedTree(const TimedTree&) = delete;
  TimedTree& operator=(const TimedTree&) = delete;
  virtual ~TimedTree() = default;

  bool tree_ended() const { return threads_.empty(); }
  bool is_one_thread() const { return threads_.size() == 1; }

  virtual std::optional<Duration> next_deadline() const;
  // Ends the wait, or fires the timer, that is due first.
  void fire_next();
  // "curl in poll", for each process of an idle tree. Throws Unmodelled for an unknown wait.
  std::string describe_waits() const;

 protected:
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
    std::function<void(Syscall& exit)> finish;
    std::optional<Wait> wait;
    std::optional<Wait> interrupted_wait;
    std::optional<Duration> deadline;  // Of its wait, or of its call on a socket with a timeout.
    std::uint64_t order = 0;
    std::int64_t switches_at_deadline = -1;
    bool timed_out = false;
    int naps = 0;
    std::vector<std::string> next_argv;  // Of an exec that it has begun, for the watcher.
  };

  // The process must not have run yet. Throws CannotTrace.
  static void attach_to(pid_t process);
  // For a process that is traced, and has no parent in the tree. Its randomness follows from
  // `name`.
  Thread& add_root(pid_t process, std::string_view name);
  // For the roles that concern time and randomness. Returns whether the call's exit must be seen.
  bool simulate_time(Thread& thread, Role role, Syscall& call, std::optional<Wait>& interrupted);
  static std::uint64_t signals_caught_by(const Tracee& thread);
  static void resume(const Thread& thread, int signal);

  virtual void on_entry(Thread& thread, Syscall& call) = 0;
  // `thread` has taken over the id of its process's main thread. Returns as `install_vdso` does.
  virtual int begin_program(Thread& thread) = 0;
  // A subclass that overrides one of these four calls it too.
  virtual void on_exit(Thread& thread, Syscall& call);
  virtual void on_end(pid_t id, int status);
  virtual void on_death(pid_t id);
  virtual int on_signal(Thread& thread, int signal);  // Returns the signal to deliver.
  // At a call's exit, before its arguments are put back.
  virtual void leave(const Syscall& /*entry*/, Syscall& /*exit*/) {}
  // `process` is the child's own id unless it is a thread.
  virtual void on_birth(const Thread& /*parent*/, pid_t /*child*/, pid_t /*process*/) {}
  // The thread that was `former` has made a successful exec.
  virtual void on_exec(Thread& /*thread*/, pid_t /*former*/) {}
  virtual bool takes_trap(Thread& /*thread*/) { return false; }
  virtual bool must_wait_its_turn(pid_t /*id*/) const { return false; }
  virtual void on_new_time() {}
  virtual bool has_made_a_terminal() const = 0;

  const Scheduler& clock_;
  std::uint64_t seed_;
  std::map<pid_t, Thread> threads_;
  Timers timers_;
  SocketTimeouts socket_timeouts_;
  Workspace workspace_;
  std::uint64_t deadlines_set_ = 0;
  Duration published_ = clock_.now();
  bool has_begun_to_wait_ = false;  // A thread has, or has ended.

 private:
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
  bool begin_timed_call(Thread& thread, Syscall& call, std::optional<Wait>& interrupted);
  void take_birth(Thread& parent);
  int take_exec(Thread& thread);
  void adopt_orphans();
  void start(Thread& thread, pid_t process, std::uint64_t seed);
  void read_clock(Syscall& call, Duration now);
  bool spinners_wait_for_the_clock();
  bool process_is_exiting() const;
  void time_socket_calls();
  void set_deadline(Thread& thread, std::optional<Duration> deadline);
  const Thread* first_to_wake() const;

  pid_t last_busy_ = 0;
  std::int64_t clock_calls_ = 0;
  std::set<pid_t> may_be_spinning_;  // Since the tree was last idle.
  int spins_in_company_ = 0;
  bool spinners_were_alone_ = false;
  Duration spin_step_{};
  Duration spin_step_wanted_{};
};

}  // namespace misfire::tracer
