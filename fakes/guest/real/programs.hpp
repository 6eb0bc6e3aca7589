// How the name of a program is taken in a real guest, where that is not simply to run it.
#pragma once

#include "fakes/guest/kernel/kernel.hpp"
#include "harness/provider/jail.hpp"

namespace misfire::guest {

// The guest's /etc/passwd.
std::string read_accounts(FileTree& tree);
// With the number and the home that they give its name, if they have it.
User as_listed_in(std::string_view accounts, User user);

// A real sudo would want more users than a jail has. Nothing unless `argv` is one.
std::optional<JailProgram> in_place_of_sudo(std::string_view accounts, const Words& argv);

// A shell runs only what it finds. So this gives the jail a file for each program that is played,
// and takes away those that a rule says are missing.
void make_played_programs_findable(Kernel& kernel, Jail& jail);

}  // namespace misfire::guest
