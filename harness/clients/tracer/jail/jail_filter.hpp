#pragma once

#include <linux/filter.h>

namespace misfire::tracer {

// The seccomp program of a jail's processes. It refuses what could undo the jail, and stops at what
// a `JailTree` must see.
const sock_fprog& jail_filter();

}  // namespace misfire::tracer
