#pragma once

#include "harness/service/import_hints.hpp"

namespace misfire::docker {

ImportHints import_hints();

}  // namespace misfire::docker
