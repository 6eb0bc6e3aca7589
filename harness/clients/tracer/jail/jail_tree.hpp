// The processes of a jail. It tells a `JailWatcher` what they do, and shows them their users.
#pragma once

#include "harness/clients/tracer/file_calls/file_calls.hpp"
#include "harness/clients/tracer/jail/agent.hpp"
#include "harness/clients/tracer/jail/jail_files.hpp"
#include "harness/clients/tracer/jail/jail_root.hpp"
#include "harness/clients/tracer/jail/jail_users.hpp"
#include "harness/clients/tracer/tree/timed_tree.hpp"

namespace misfire::tracer {

class JailTree final : public TimedTree {
 public:
  struct Parts {
    const JailSpec& spec;
    JailWatcher& watcher;
    Agent& agent;
    const JailRoot& root;
    JailFiles& files;
  };

  JailTree(const Scheduler& clock, std::uint64_t seed, Parts parts);

  // For a newcomer that is yet to be let in. Returns its pid in the jail.
  int admit(pid_t process, const JailCommand& command);
  // These take pids in the jail. `outside` gives 0 for one that has ended.
  pid_t outside(int pid) const;
  void release(int pid, int exit_code);
  std::map<int, Jail::Member> members();
  // Throws JailFailure if they hold more than the limit.
  void check_memory() const;

 private:
  struct Inmate {
    int pid = 0;               // In the jail.
    bool is_newcomer = false;  // It has made no exec, and is in misfire's memory.
    std::optional<JailWatcher::ExitChoice> exit{};
    pid_t exiting_thread = 0;
    std::optional<JailUser> next_user{};
  };

  // jail_tree.cpp
  void on_entry(Thread& thread, Syscall& call) override;
  void leave(const Syscall& entry, Syscall& exit) override;
  void on_birth(const Thread& parent, pid_t child, pid_t process) override;
  void on_exec(Thread& thread, pid_t former) override;
  int begin_program(Thread& thread) override;
  int on_signal(Thread& thread, int signal) override;
  void on_end(pid_t id, int status) override;
  bool has_made_a_terminal() const override { return has_made_a_terminal_; }

  static JailWatcher::Moment moment_of(const Thread& thread);
  Inmate& add_inmate(pid_t process);
  // Each of these returns whether the call's exit must be seen.
  bool begin_exec(Thread& thread, Syscall& call);
  bool begin_exit(Thread& thread, Syscall& call);
  bool begin_connect(Thread& thread, Syscall& call);

  // jail_changes.cpp
  struct Changed {
    std::string path;
    JailWatcher::Change how = JailWatcher::Change::other;
    std::optional<JailFile> before{};
  };
  bool begin_file_call(Thread& thread, Syscall& call, const FileCallKind& kind);
  void show_status(const Syscall& entry, const FileCallKind& kind);
  // For the agent. Returns an errno, or 0.
  int may_change(const Changed& change, const FileCallKind& kind, JailUser user) const;
  // An id of -1 stays as it is. Returns an errno, or 0.
  int change_owner(const Changed& change, JailUser asked, JailUser user);
  void note_changes(const Thread& thread, const std::vector<Changed>& changes,
                    const FileCallKind& kind);

  Parts parts_;
  JailUsers users_;
  std::map<pid_t, Inmate> inmates_;
  std::uint32_t newcomers_ = 0;
  bool has_made_a_terminal_ = false;
};

}  // namespace misfire::tracer
