// Records each program that the client starts, together with what that program starts. One is left
// out if it does more than to read files, talk to the fakes, print and exit.
#pragma once

#include <list>
#include <map>
#include <set>
#include <span>

#include "harness/clients/run/run_context.hpp"
#include "harness/clients/tracer/children/child_key.hpp"
#include "harness/clients/tracer/file_calls/file_calls.hpp"
#include "harness/clients/tracer/network/address.hpp"

namespace misfire::tracer {

// The further calls at which a tree must stop while its children are recorded.
std::span<const long> calls_to_record_children();

class ChildRecorder {
 public:
  explicit ChildRecorder(const RunContext& context)
      : context_(context), recording_(context.segment.recording) {}

  void on_exec(pid_t process, ProgramSetup setup);
  void on_birth(pid_t parent, pid_t child);
  void on_file(pid_t process, const files::Entry& entry, FileUse use);
  void on_signal(const Tracee& thread, pid_t process);
  // At a call's entry, with the call as it was made and as the guard has left it. Returns whether
  // `on_exit` must see it. A `connect` for which it does leads to a fake, and only one such may be
  // under way at a time.
  bool on_entry(const Syscall& call, const Syscall& guarded, pid_t process);
  void on_exit(const Syscall& entry, long result, pid_t process);
  void on_end(pid_t id, int status);
  // Adds the programs that are worth a replay. One that makes every request meets every fault.
  void finish(KnownChildren& known);

 private:
  using Event = Recording::Event;

  struct Program {
    pid_t process = 0;
    ProgramSetup setup;
    Duration start{};
    std::size_t seen = 0;  // So many of the run's events have been looked through for its own.
    ChildRecording recording{};
    std::map<std::size_t, std::size_t> connections{};  // Its own number for each of the run's.
    std::set<Address> own_sockets{};
    std::set<pid_t> all_processes{};
    std::size_t stops = 0;
    bool has_threads = false;
    bool is_unfit = false;

    void leave_out_if(bool condition) { is_unfit = is_unfit || condition; }
  };
  using Programs = std::vector<Program*>;

  // Those that the process is a part of, and that may yet be fit.
  Programs programs_of(pid_t process) const;
  void catch_up(Program& program);
  void add(Program& program, Event event);
  bool on_network_call(const Syscall& call, const Syscall& guarded, const Programs& programs);
  void claim_connection(const Programs& programs);

  const RunContext& context_;
  const Recording& recording_;
  std::list<Program> programs_;
  std::map<pid_t, Programs> by_process_;
  std::size_t attempts_seen_ = 0;  // These two are positions in the run's recording.
  std::size_t accepts_seen_ = 0;
};

}  // namespace misfire::tracer
