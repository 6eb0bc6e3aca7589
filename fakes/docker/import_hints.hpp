#pragma once

#include "harness/provider/import_hints.hpp"

namespace misfire::docker {

ImportHints import_hints();

}  // namespace misfire::docker
