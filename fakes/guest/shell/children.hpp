// The processes that a shell starts: subshells, pipelines, substitutions and background jobs.
#pragma once

#include "fakes/guest/shell/state.hpp"

namespace misfire::guest::shell {

// Runs `body` in a copy of the shell. It must own what it uses: a child can outlive its parent.
Process& fork_shell(Shell& shell, std::function<Task<>(Shell&)> body);
// Gives its status, and says so if a signal ended it. Traps wait until it has ended.
Task<int> wait_in_foreground(Shell& shell, int pid, std::string description);

Task<> execute_subshell(Shell& shell, const Node& node);
Task<> execute_pipeline(Shell& shell, const Node& node);
Task<> start_job(Shell& shell, const Node& node);
Task<std::string> substitute_command(Shell& shell, const Part& part);
// Gives a path under /dev/fd.
std::string substitute_process(Shell& shell, const Part& part);

// Fails with ETIMEDOUT or EINTR.
Task<Errno> wait_for_job(Shell& shell, Job& job, Deadline deadline = {});
// Notes which jobs have ended.
Task<> poll_jobs(Shell& shell);
int job_status(const Shell& shell, const Job& job);
// By pid, or as %1, %% or %name. Null if there is none.
Job* find_job(Shell& shell, std::string_view name);
// A line of `jobs`.
std::string describe_job(const Shell& shell, const Job& job);

}  // namespace misfire::guest::shell
