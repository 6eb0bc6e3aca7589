// Running another command from a utility.
#pragma once

#include "fakes/guest/utilities/call.hpp"

namespace misfire::guest::utilities {

// Becomes the command. If it cannot, it complains and the status is 126 or 127. `wording` is as
// for `InputErrors`.
Task<> become(Call& call, Words command, std::string_view wording = "failed to run command {0}");
// A child that becomes the command, or complains in the call's name.
Process& start_child(Call& call, Words command,
                     std::string_view wording = "failed to run command {0}");
// Starts one and waits for it.
Task<Exit> run_child(Call& call, Words command, std::string_view wording);

}  // namespace misfire::guest::utilities
