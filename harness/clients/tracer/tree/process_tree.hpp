// The processes of a client or a service. It leads their calls on files to the private view, and
// their connections to the fakes.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/base/time.hpp"
#include "harness/clients/run/run_context.hpp"
#include "harness/clients/tracer/children/child_recorder.hpp"
#include "harness/clients/tracer/children/replayed_child.hpp"
#include "harness/clients/tracer/file_calls/file_calls.hpp"
#include "harness/clients/tracer/network/guard.hpp"
#include "harness/clients/tracer/stacks/stack_recorder.hpp"
#include "harness/clients/tracer/thread/pid_map.hpp"
#include "harness/clients/tracer/thread/tree_watcher.hpp"
#include "harness/clients/tracer/tree/timed_tree.hpp"

namespace misfire::tracer {

class ProcessTree final : public TimedTree {
 public:
  // With no `guard` the tree is on the real clock, and only its files are looked after. A tree with
  // a `watcher` is the service's.
  ProcessTree(const RunContext& context, Guard* guard, const std::string& folder,
              TreeWatcher* watcher = nullptr);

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
  std::optional<int> client_status() const { return client_status_; }
  // Signals the process at the other end of our `socket`, unless that is the client itself. With
  // `to_the_client` it signals that, and SIGKILL then ends the whole tree.
  bool send_signal(int socket, int signal) const;
  // A bit for each signal that the client has a handler for, from bit 0 for signal 1.
  std::uint64_t caught_signals() const;

  std::optional<Duration> next_deadline() const override;
  // For after each step of the world's. Returns whether that has woken a process.
  bool advance_replayed_children();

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
  void on_entry(Thread& thread, Syscall& call) override;
  void on_exit(Thread& thread, Syscall& call) override;
  void leave(const Syscall& entry, Syscall& exit) override;
  void on_birth(const Thread& parent, pid_t child, pid_t process) override;
  void on_exec(Thread& thread, pid_t former) override;
  int begin_program(Thread& thread) override;
  int on_signal(Thread& thread, int signal) override;
  void on_end(pid_t id, int status) override;
  void on_death(pid_t id) override;
  bool takes_trap(Thread& thread) override {
    return stacks_ && stacks_->take_breakpoint(thread.tracee, thread.process);
  }
  bool must_wait_its_turn(pid_t id) const override {
    return connecting_.size() > 1 && connecting_.back() == id;
  }
  void on_new_time() override { files_.view.advance_to(run_epoch + published_); }
  bool has_made_a_terminal() const override { return files_.has_made_a_terminal; }

  // Returns whether the call's exit must be seen.
  bool simulate(Thread& thread, Role role, Syscall& call, std::optional<Wait>& interrupted);
  void add_filter_before(Thread& thread, Syscall& call, const std::vector<sock_filter>& filter);
  void take_turn_to_bind(Syscall& call);
  // These two return a signal, as `install_vdso` does.
  int install_own_pages(Thread& thread);
  int begin_child_program(Thread& thread);
  std::optional<Duration> next_due_of_replayed_children() const;
  void let_next_connect(pid_t done);
  bool is_one_process() const;
  std::vector<const Thread*> main_thread_first() const;

  const RunContext& context_;
  World& world_;
  Turn& turn_;
  Guard* guard_;
  TreeWatcher* watcher_;
  pid_t client_ = 0;
  std::optional<int> client_status_;
  PidMap pid_map_;
  FileContext files_;
  std::optional<StackRecorder> stacks_;
  std::optional<ChildRecorder> children_;
  std::map<pid_t, ReplayedChild> replayed_;
  std::deque<pid_t> connecting_;  // To a fake. Only the first may go on, so its socket is known.
  std::function<bool()> keep_;
  bool has_chosen_cores_ = false;
};

}  // namespace misfire::tracer
