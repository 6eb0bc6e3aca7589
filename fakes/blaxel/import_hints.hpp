#pragma once

#include "harness/provider/import_hints.hpp"

namespace misfire::blaxel {

ImportHints import_hints();

}  // namespace misfire::blaxel
