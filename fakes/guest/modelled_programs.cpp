#include "fakes/guest/modelled_programs.hpp"

#include "fakes/guest/rules/command.hpp"
#include "fakes/guest/shell/shell.hpp"
#include "fakes/guest/utilities/utilities.hpp"

namespace misfire::guest {

ModelledProgram find_modelled_program(std::string_view name) {
  // zsh takes a script as the others do, but its language is not theirs.
  return is_shell(name) && name != "zsh" ? run_shell : find_utility(name);
}

}  // namespace misfire::guest
