// The programs whose work a guest models.
#pragma once

#include <string_view>

#include "fakes/guest/kernel/process.hpp"

namespace misfire::guest {

using Utility = Task<int> (*)(Process&);

// By its bare name, such as "cat". Null if there is none.
Utility find_utility(std::string_view name);

}  // namespace misfire::guest
