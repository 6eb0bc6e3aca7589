#pragma once

#include "harness/service/import_hints.hpp"

namespace misfire::vm {

ImportHints import_hints();

}  // namespace misfire::vm
