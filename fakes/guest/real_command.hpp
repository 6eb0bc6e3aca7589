// Applies what the guest knows of commands, and the scenario's rules, to those that really run.
#pragma once

#include "fakes/guest/rules/command.hpp"
#include "fakes/guest/rules/spec.hpp"
#include "harness/provider/real_servers.hpp"

namespace misfire {

// With an image's name after it, this stands for that image's own command.
inline constexpr std::string_view own_command_of = "the own command of ";

// For a process whose children and files can be seen.
RealCommand describe_watched(const GuestSpec& spec, const Words& argv);
// For a command line of which only the text is known.
ProgramStart describe_unwatched(const GuestSpec& spec, const Command& command);

}  // namespace misfire
