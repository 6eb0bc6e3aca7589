// The defaults that depend on other fields, or on the kind of object. The schema has the rest.
#pragma once

#include "fakes/kubernetes/kinds.hpp"
#include "fakes/kubernetes/object.hpp"

namespace misfire::vm::kubernetes {

// For each version of an object that a client sends.
void fill_in_defaults(const Kind& kind, Json& object);
// The defaults, and what the server adds only to a new object. That has its name and uid.
void complete_new_object(const Kind& kind, Json& object);

}  // namespace misfire::vm::kubernetes
