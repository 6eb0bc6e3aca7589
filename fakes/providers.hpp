#pragma once

#include "fakes/guest/spec.hpp"
#include "harness/service/provider.hpp"

namespace misfire {

// Every fake, set up for one scenario's world.
Providers make_providers(WorldSpec spec);

}  // namespace misfire
