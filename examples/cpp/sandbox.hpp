// A small client of a hosted sandbox. Each function throws if it cannot do what it says.
#pragma once

#include <string>

namespace sandbox {

// Returns what the command printed. It is sent once, since a lost reply does not say whether it
// ran.
std::string run(const std::string& command);
// Tries up to three times. That is safe only for a command that changes nothing.
std::string run_with_retries(const std::string& command);

}  // namespace sandbox
