#pragma once

#include "harness/service/import_hints.hpp"

namespace misfire::sandbox {

ImportHints import_hints();

}  // namespace misfire::sandbox
