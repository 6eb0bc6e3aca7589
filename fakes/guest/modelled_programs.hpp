// The programs whose work a guest models: the shell and the utilities.
#pragma once

#include "fakes/guest/kernel/file_tree.hpp"

namespace misfire::guest {

// By its bare name, such as "cat" or "bash". Null if there is none.
ModelledProgram find_modelled_program(std::string_view name);

}  // namespace misfire::guest
