// Running another command from a utility.
#pragma once

#include "fakes/guest/utilities/call.hpp"

namespace misfire::guest::utilities {

// Becomes the command, or else prints an error and exits with 126 or 127. `wording` is as
// for `InputErrors`.
Task<> become(Call& call, Words command, std::string_view wording = "failed to run command {0}");
// Starts a child that becomes the command, or prints an error in the call's name.
Process& start_child(Call& call, Words command,
                     std::string_view wording = "failed to run command {0}");
// Starts one and waits for it.
Task<Exit> run_child(Call& call, Words command, std::string_view wording);

}  // namespace misfire::guest::utilities
