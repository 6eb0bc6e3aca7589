#pragma once

#include "fakes/kit/shape.hpp"

namespace misfire {

// Draft 7, which editors know best.
Tree json_schema(const Shape& shape);

}  // namespace misfire
