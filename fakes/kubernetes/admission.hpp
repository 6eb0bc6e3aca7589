// What the API server does to an object before it stores it.
#pragma once

#include "fakes/kubernetes/kinds.hpp"
#include "fakes/kubernetes/object.hpp"

namespace misfire::vm::kubernetes {

// Both take what `check_fields` has passed, and throw HttpError or NotModelled.

// Completes a new object, whose uid will be `uid`.
void admit(const Key& key, Json& object, const std::string& uid);
// Completes what a patch has made of `before`.
void admit_change(const Key& key, const Json& before, Json& after);

}  // namespace misfire::vm::kubernetes
