#pragma once

#include "harness/provider/jail.hpp"

namespace misfire {

// Throws JailFailure, which says how to allow them, if this machine has no such namespaces.
std::unique_ptr<Jail> make_jail(WorldView& world, const JailSpec& spec, JailWatcher& watcher);
// Throws InputError, which says the same.
void check_that_jails_work();

}  // namespace misfire
