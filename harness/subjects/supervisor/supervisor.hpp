// Traces a client's whole process tree, and keeps every deadline that it sets. It moves no clock
// itself: simulated_clock.cpp asks it whether the tree is idle and when it next wants to wake.
#pragma once

#include <poll.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/sim/random.hpp"
#include "harness/subjects/supervisor/file_writes.hpp"
#include "harness/subjects/supervisor/guard.hpp"
#include "harness/subjects/supervisor/socket_timeouts.hpp"
#include "harness/subjects/supervisor/timers.hpp"
#include "harness/subjects/supervisor/waits.hpp"

namespace misfire::supervisor {

// Use it from one thread only: that thread is the tracer.
class Supervisor {
 public:
  // `client` must not have run yet. Throws InputError if it cannot be traced.
  Supervisor(World& world, Guard& guard, pid_t client, const std::string& folder);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  // Kills the tree.
  ~Supervisor();

  // Readable when a thread may have stopped.
  pollfd descriptor() const { return {stops_.get(), POLLIN, 0}; }
  // Deals with stopped threads, and returns whether there were any. Throws Unmodelled.
  bool handle_stops();
  bool client_ended() const { return !threads_.contains(client_); }
  bool tree_ended() const { return threads_.empty(); }
  bool idle();
  // Of the live processes, and of the children that they have waited for.
  Duration cpu_time() const;
  // Signals the process at the other end of our `socket`, unless that is the client itself.
  bool signal_child_at(int socket, int signal) const;

  // Writes the world's time into every process.
  void publish_time();
  std::optional<Duration> next_deadline() const;
  // Ends the wait, or fires the timer, that is due first.
  void fire_next();
  // How far to move the clock for a client that spins on it, once. Zero if none does.
  Duration take_spin_step() { return std::exchange(spin_step_wanted_, {}); }

  // "curl in poll", for each process of an idle tree. Throws Unmodelled for an unknown wait.
  std::string describe_waits() const;
  const WrittenFiles& written_files() const { return file_writes_.files(); }

 private:
  struct Thread {
    explicit Thread(pid_t id) : tracee(id), sleeper(tracee) {}

    Tracee tracee;
    Sleeper sleeper;
    pid_t process = 0;
    std::optional<Random> random;  // Given by its parent. Until then it is not let run.
    bool held = false;
    bool job_stopped = false;
    bool watches_opens = false;
    std::optional<Syscall> entry;  // Of a call whose exit must be seen.
    std::optional<Wait> wait;
    std::optional<Wait> interrupted_wait;
    std::optional<Duration> deadline;  // Of its wait, or of its call on a socket with a timeout.
    std::uint64_t order = 0;
    std::int64_t switches_at_deadline = -1;
    bool timed_out = false;
  };

  void handle(pid_t id, int status);
  int on_stop(Thread& thread, int event, int signal);
  void on_entry(Thread& thread, Syscall& call);
  void on_exit(Thread& thread, Syscall& call);
  void on_birth(Thread& parent);
  void adopt_orphans();
  void start(Thread& thread, pid_t process, std::uint64_t seed);
  int on_exec(Thread& thread);
  void on_signal(Thread& thread, int signal);
  void on_death(pid_t id);
  void read_clock(Syscall& call);
  bool process_is_exiting() const;
  void time_socket_calls();
  void set_deadline(Thread& thread, std::optional<Duration> deadline);
  const Thread* first_to_wake() const;
  static void resume(const Thread& thread, int signal);

  World& world_;
  Guard& guard_;
  pid_t client_;
  std::string folder_;
  Descriptor stops_;
  std::map<pid_t, Thread> threads_;
  pid_t last_busy_ = 0;
  Timers timers_;
  SocketTimeouts socket_timeouts_;
  FileWrites file_writes_;
  std::uint64_t deadlines_set_ = 0;
  Duration published_ = world_.now();
  std::int64_t clock_calls_ = 0;
  Duration spin_step_{};
  Duration spin_step_wanted_{};
};

}  // namespace misfire::supervisor
