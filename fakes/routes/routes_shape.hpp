#pragma once

#include "fakes/kit/shape.hpp"

namespace misfire {

// `world.routes` and `world.feeds`.
Shape routes_shape();
Shape feeds_shape();

}  // namespace misfire
