// What a command's words lead to: a rule, a utility, a script, a default rule or an opaque program.
#pragma once

#include "fakes/guest/kernel/process.hpp"
#include "fakes/guest/rules/script.hpp"
#include "harness/history/facts.hpp"

namespace misfire::guest {

class Kernel;

// An absolute path, or the bare name of a program that is on the PATH.
std::string executable_of(const Caller& caller, const std::string& word);
// Does `exec` with the process's own arguments. If that fails it says so, and exits 126 or 127.
Task<int> exec_or_report_error(Process& process);

// One of `error`, `program` and `script` says what `exec` would do.
struct Resolution {
  Errno error = 0;
  Program program{};
  std::optional<Script> script{};
  Words arguments{};  // Not the caller's arguments if a script names its interpreter.
};

Resolution resolve(Kernel& kernel, const Caller& caller, const Environment& environment,
                   Words arguments);

// A rule on a whole line answers it with `sudo` and `sh -c` around it too.
std::optional<Resolution> by_scenario(const Kernel& kernel, const Words& arguments);

// In a real guest, what is played or refused in place of that command, if anything is.
std::optional<Resolution> played_for(Kernel& kernel, const Words& arguments);
// The path of the file that a real guest would run.
Result<std::string> find_executable(FileTree& tree, const Caller& caller,
                                    const Environment& environment, const std::string& word);

// Fills in where the process runs and what it was given. Nothing if it is in no history.
std::optional<ProgramId> record_program(ProcessState& process, ProgramStart start);

// Plays a program whose work is not modelled, and records its start.
Program player_of(Script script);

// For a program that turns out not to model what its arguments ask for.
Task<int> run_as_unmodelled(Process& process);
// By a default rule, or else as an opaque program.
Script unmodelled_script(Kernel& kernel, std::string_view name, const Words& arguments);
// For a well-known program that only reads or is safe to repeat.
std::optional<Script> default_rule_for(std::string_view name, const Words& arguments,
                                       bool other_data);
Script opaque_script(bool other_data);

}  // namespace misfire::guest
