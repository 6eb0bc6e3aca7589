#pragma once

#include "fakes/guest/spec.hpp"
#include "fakes/kit/document.hpp"

namespace misfire {

// These take values that have been validated.
WorldSpec read_world(const Document& document, const Tree& world);
Duration read_duration(const Tree& object, const char* key, Duration fallback = {});

// An absent key is an empty object, which also iterates as an empty list.
const Tree& part(const Tree& object, const char* key);

}  // namespace misfire
