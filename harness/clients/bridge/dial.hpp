// Connections from misfire to a real server.
#pragma once

#include <string>

#include "harness/clients/system/descriptor.hpp"

namespace misfire {

// `address` is `unix://PATH`, a path, or HOST:PORT with `tcp://`, `http://` or nothing in front.
// The result does not block. Throws InputError.
Descriptor dial(const std::string& address);
// Its HOST:PORT. Empty for a Unix socket.
std::string host_in(const std::string& address);

}  // namespace misfire
