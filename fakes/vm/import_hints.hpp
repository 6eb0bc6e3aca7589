#pragma once

#include "harness/provider/import_hints.hpp"

namespace misfire::vm {

ImportHints import_hints();

}  // namespace misfire::vm
