// A copy of a client has new process and thread ids, but remembers those of the first. So it is
// told the first ones, and they are translated in its calls.
#pragma once

#include <map>
#include <vector>

#include "harness/clients/tracer/thread/tracee.hpp"

namespace misfire::tracer {

std::vector<long> calls_with_ids();

class PidMap {
 public:
  void add(pid_t first, pid_t real) { first_by_real_[real] = first; }
  // Its real one, if it was not copied.
  pid_t first_id_of(pid_t real) const;

  // At a call's entry. Returns whether it changed arguments that must be put back at the exit.
  bool enter(Syscall& call, pid_t process) const;
  // Throws SnapshotError if the path is under /proc and has a first id.
  void check_path(const std::string& path) const;
  // Throws SnapshotError if a new thread's id could be taken for a first one.
  void check_new(pid_t real) const;

 private:
  pid_t real_id_of(pid_t first) const;

  std::map<pid_t, pid_t> first_by_real_;
};

}  // namespace misfire::tracer
