// The three sorts of patch: a JSON merge, a strategic merge, and a list of steps.
#pragma once

#include "fakes/kubernetes/object.hpp"

namespace misfire::vm::kubernetes {

// Throws HttpError or NotModelled. The result has not been checked.
Json patched(Json object, const Request& request);

// ---- Its parts.

void merge_strategically(Json& object, const Json& patch);

}  // namespace misfire::vm::kubernetes
