// What the API server does to a new object before it stores it.
#pragma once

#include "fakes/kubernetes/kinds.hpp"
#include "fakes/kubernetes/object.hpp"

namespace misfire::vm::kubernetes {

// Fills in the defaults. Throws ApiError for an invalid object, or NotModelled.
void admit(const Key& key, Json& object);
// Admits an object again after a patch, which leaves the spec alone.
void readmit(const Key& key, Json& object);

}  // namespace misfire::vm::kubernetes
