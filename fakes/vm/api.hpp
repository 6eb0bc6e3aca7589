#pragma once

#include <memory>

#include "fakes/guest/spec.hpp"
#include "harness/service/provider.hpp"

namespace misfire::vm {

ProviderSpec provider_spec(const std::shared_ptr<const WorldSpec>& spec);

}  // namespace misfire::vm
