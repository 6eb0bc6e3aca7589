// A process that the agent starts in a jail, up to its exec. Until then it is in misfire's memory,
// so it must be let in only while the guest's processes are all asleep.
#pragma once

#include "harness/clients/system/descriptor.hpp"
#include "harness/clients/tracer/jail/bare_calls.hpp"
#include "harness/provider/jail.hpp"

namespace misfire::tracer {

// The constructors are for the agent, and throw std::system_error. The process then waits.
class Newcomer {
 public:
  // It has another pid if that one is taken.
  explicit Newcomer(int wanted_pid);
  // Pid 1, which mounts /proc. The processes that the guest starts get pids above `last_pid`.
  Newcomer(const Descriptor& place_for_proc, int last_pid);
  Newcomer(const Newcomer&) = delete;
  Newcomer& operator=(const Newcomer&) = delete;
  // Kills it, if it has not made its exec.
  ~Newcomer();

  pid_t pid() const { return pid_; }
  // It must be traced by now. `streams` must stay open until it has left.
  void let_in(JailCommand command, std::array<int, 3> streams);
  bool has_left() const { return baton_.value() == Baton::gone; }

 private:
  enum { preparing = Baton::gone + 1, waiting, entering };

  void start(int wanted_pid);
  [[noreturn]] static void live(void* self);
  long mount_proc() const;
  long take_streams() const;
  long enter() const;

  Baton baton_{preparing};
  BareProcess process_{std::size_t{64} << 10};
  pid_t pid_ = 0;
  int place_for_proc_ = -1;
  std::string path_of_proc_;
  std::string last_pid_;
  long error_ = 0;
  JailCommand command_;
  std::array<int, 3> streams_{};
  std::vector<const char*> argv_;
  std::vector<const char*> environment_;
};

}  // namespace misfire::tracer
