#include "fakes/providers.hpp"

#include "fakes/declared/api.hpp"
#include "fakes/docker/api.hpp"
#include "fakes/sandbox/api.hpp"
#include "fakes/vm/api.hpp"

namespace misfire {

Providers make_providers(WorldSpec spec) {
  const auto shared = std::make_shared<const WorldSpec>(std::move(spec));
  return {docker::provider_spec(shared), sandbox::provider_spec(shared), vm::provider_spec(shared),
          declared::provider_spec(shared)};
}

}  // namespace misfire
