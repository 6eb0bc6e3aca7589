// A second line of defence, where the kernel has Landlock: it refuses any write outside the places
// that a run may change, should one get past the view.
#pragma once

#include <string>
#include <vector>

#include "harness/clients/system/descriptor.hpp"

namespace misfire::files {

// Rules that allow writes within those paths, and to devices and processes. A path that does not
// exist yet stands for the nearest folder above it. Empty if the kernel has no Landlock.
Descriptor backstop_for(const std::vector<std::string>& writable);
// For the calling process and all that it starts. It does not allocate, so it can follow a fork.
bool obey_backstop(int rules);

}  // namespace misfire::files
