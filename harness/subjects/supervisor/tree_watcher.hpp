// Is told what the processes of a supervised tree do.
#pragma once

#include <string>
#include <vector>

#include "harness/subjects/supervisor/file_writes.hpp"

namespace misfire::supervisor {

class TreeWatcher {
 public:
  virtual ~TreeWatcher() = default;

  // At a call's entry. Returns whether it changed arguments that must be put back at the exit.
  virtual bool on_call(Syscall& call) = 0;
  virtual void on_birth(pid_t parent, pid_t child) = 0;
  virtual void on_exec(pid_t process, std::vector<std::string> argv) = 0;
  virtual void on_write(pid_t process, const FileWrites::Written& file) = 0;
  // For threads too.
  virtual void on_end(pid_t id, int status) = 0;
};

}  // namespace misfire::supervisor
