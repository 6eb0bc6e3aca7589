#pragma once

#include <memory>

#include "fakes/guest/spec.hpp"
#include "harness/service/provider.hpp"

namespace misfire::declared {

ProviderSpec provider_spec(const std::shared_ptr<const WorldSpec>& world);

}  // namespace misfire::declared
