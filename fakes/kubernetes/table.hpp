// Objects as the rows that `kubectl get` prints.
#pragma once

#include "fakes/kubernetes/object.hpp"

namespace misfire::vm::kubernetes {

Json columns_of(const Kind& kind);
Json cells_of(const Kind& kind, const Json& object, Duration now);

}  // namespace misfire::vm::kubernetes
