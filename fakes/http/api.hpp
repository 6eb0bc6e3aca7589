#pragma once

#include <memory>

#include "fakes/guest/spec.hpp"
#include "harness/wire/provider.hpp"

namespace misfire::own_api {

ProviderSpec provider_spec(const std::shared_ptr<const WorldSpec>& world);

}  // namespace misfire::own_api
