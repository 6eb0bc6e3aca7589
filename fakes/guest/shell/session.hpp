// A shell that runs lines as they arrive on its standard input or terminal.
#pragma once

#include "fakes/guest/shell/state.hpp"

namespace misfire::guest::shell {

// Reads no further than the command that is about to run, which may read the rest.
Task<> execute_input(Shell& shell);

}  // namespace misfire::guest::shell
