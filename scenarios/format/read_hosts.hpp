// `world.hosts`.
#pragma once

#include <memory>

#include "fakes/kit/document.hpp"
#include "harness/provider/provider.hpp"

namespace misfire {

class Hosts;

// Null if there are none. The document must have been validated.
std::shared_ptr<const Hosts> read_hosts(const Document& document, const Providers& providers);

}  // namespace misfire
