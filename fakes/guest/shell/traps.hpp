// What a shell does about signals, failures and its own end.
#pragma once

#include "fakes/guest/shell/state.hpp"

namespace misfire::guest::shell {

// Tells the kernel what to do with each signal, after the traps have changed.
void watch_signals(Shell& shell);
// Takes the signals that have come. Their traps wait for `run_traps`, but one that ends the shell
// does so now, after the EXIT trap.
Task<> collect_signals(Shell& shell);
Task<> run_traps(Shell& shell);
// The ERR trap and `set -e`, after a command has failed.
Task<> note_failure(Shell& shell);
// Runs the EXIT trap, and gives the shell's exit code.
Task<int> finish(Shell& shell);
// For `exit` and `set -e`. It depends on where they are whether the EXIT trap still has the local
// variables and the redirections that are in force there.
Task<> begin_exit(Shell& shell, bool asked);
bool has_traps(const Shell& shell);

}  // namespace misfire::guest::shell
