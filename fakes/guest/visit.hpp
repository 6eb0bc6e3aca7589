// For a program such as `docker` in a VM, whose work happens in another guest.
#pragma once

#include "fakes/guest/process.hpp"

namespace misfire {

// Returns what wakes `process` from `wait_for_change`. It is harmless once the process has gone.
std::function<void()> waker_of(guest::Process& process);
// Says that what `process` prints could be more at a later time.
void mark_as_changing(guest::Process& process);

// Passes on what `inner` prints from now on, and gives its exit code. With `passes_input` it gets
// the input of `process`. It also gets the signals that `process` handles, and runs on if
// `process` is killed.
guest::Task<int> attend(guest::Process& process, ProcessPtr inner, bool passes_input);

}  // namespace misfire
