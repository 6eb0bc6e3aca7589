// The guest's shell: sh, bash, dash and ash.
#pragma once

#include "fakes/guest/kernel/process.hpp"

namespace misfire::guest {

// Reads its options, and its script or the script's name, from the process's arguments.
Task<int> run_shell(Process& process);

}  // namespace misfire::guest
