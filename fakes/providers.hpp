// Every fake, set up for one scenario's world.
#pragma once

#include <memory>

#include "fakes/guest/rules/spec.hpp"
#include "harness/provider/provider.hpp"

namespace misfire {

class Document;
struct Shape;

struct WorldSpec {
  std::shared_ptr<GuestSpec> guest;
  Providers providers;
};

Shape world_shape();
// From the `world` of a scenario. Throws InputError.
WorldSpec read_world(const Document& scenario);
// Has that provider pass its requests on to a real server. Throws InputError if there is none.
void put_in_front_of_real(WorldSpec& world, std::string_view provider, bool is_service,
                          Providers more_namers = {});
// The environment variables in which a client finds the fakes.
std::vector<std::string_view> variables_of(const WorldSpec& world);
// The world of a scenario that describes none.
const WorldSpec& default_world();

}  // namespace misfire
