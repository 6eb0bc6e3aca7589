// A child program that has been loaded, but never runs its own code. A `ChildPlayer` makes its
// requests, and its process only prints and exits when it is told to. So the parent has a real pid,
// real pipes and a real status to wait for.
#pragma once

#include "harness/clients/children/child_player.hpp"
#include "harness/clients/run/run_context.hpp"
#include "harness/clients/tracer/thread/tracee.hpp"

namespace misfire::tracer {

// Each of its functions may throw ChildDiverged.
class ReplayedChild {
 public:
  // For a process that is stopped after its exec, and has its workspace.
  ReplayedChild(const Tracee& process, const RunContext& context,
                std::vector<const ChildRecording*> recordings);

  // Returns whether the process has been given something to do.
  bool advance();
  std::optional<Duration> next_due() const { return player_.next_due(); }

  // The process asks what to do next with a system call, which these replace.
  void on_entry(Syscall& call);
  void on_exit(Syscall& call);
  // Only the real program knows what it does about a signal.
  [[noreturn]] void on_signal() const { throw player_.divergence(); }
  void on_end(int status) const;

 private:
  Tracee process_;
  ChildPlayer player_;
  std::deque<Recording::Event> to_do_;
  std::size_t printed_ = 0;  // Of the first of those.
  enum class State { asking, printing, pausing } state_ = State::asking;
};

// Those of `recordings` whose programs would now find their files as they found them then.
std::vector<const ChildRecording*> with_files_unchanged(
    std::vector<const ChildRecording*> recordings, const RunContext& context);

}  // namespace misfire::tracer
