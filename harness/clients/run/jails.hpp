#pragma once

#include "harness/provider/jail.hpp"

namespace misfire {

// Throws JailFailure if this machine refuses the namespaces.
std::unique_ptr<Jail> make_jail(WorldView& world, const JailSpec& spec, JailWatcher& watcher);
// Throws InputError if they do not.
void check_that_jails_work();

}  // namespace misfire
