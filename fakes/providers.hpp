// Every fake, set up for one scenario's world.
#pragma once

#include <memory>

#include "fakes/guest/spec.hpp"
#include "harness/service/provider.hpp"

namespace misfire {

class Document;
struct Shape;

struct WorldSpec {
  std::shared_ptr<const GuestSpec> guest;
  Providers providers;
};

Shape world_shape();
// From the `world` of a scenario. Throws InputError.
WorldSpec read_world(const Document& scenario);
// That of a scenario which says nothing.
const WorldSpec& default_world();

}  // namespace misfire
