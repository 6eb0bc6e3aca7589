// Is told what the processes of a supervised tree do.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/clients/tracer/thread/tracee.hpp"

namespace misfire::tracer {

class TreeWatcher {
 public:
  virtual ~TreeWatcher() = default;

  // At a call's entry. Returns whether it changed arguments that must be put back at the exit.
  virtual bool on_call(Syscall& call) = 0;
  virtual void on_birth(pid_t parent, pid_t child) = 0;
  virtual void on_exec(pid_t process, std::vector<std::string> argv) = 0;
  // For a file that is opened for writing, or moved or linked into place. `kept` is its size if it
  // is to be appended to.
  virtual void on_write(pid_t process, const std::string& path,
                        std::optional<std::uint64_t> kept) = 0;
  // For threads too.
  virtual void on_end(pid_t id, int status) = 0;
};

}  // namespace misfire::tracer
