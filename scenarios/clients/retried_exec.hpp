// A sandbox client that retries its reads, and the ways in which it might treat exec.
#pragma once

#include "scenarios/clients/transport.hpp"

namespace misfire::clients {

enum class ExecRetry {
  like_a_read,    // Cures stale connections, and runs the command twice after a lost reply.
  never,          // Safe, but a stale pooled connection fails it.
  after_looking,  // A fresh connection, and a second attempt only once the first is known not to
                  // have run.
};

struct SandboxHabits {
  ExecRetry exec_retry = ExecRetry::after_looking;
  int attempts = 6;
  bool backs_off = true;
  bool has_deadlines = true;
  bool checks_exit_code = true;
};

// Lists the processes, runs `command`, and returns its output from the logs.
Task<std::string> run_in_sandbox(Environment& environment, std::string command,
                                 SandboxHabits habits = {});

}  // namespace misfire::clients
