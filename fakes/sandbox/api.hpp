#pragma once

#include <memory>

#include "fakes/guest/spec.hpp"
#include "harness/service/provider.hpp"

namespace misfire::sandbox {

ProviderSpec provider_spec(const std::shared_ptr<const WorldSpec>& spec);

}  // namespace misfire::sandbox
