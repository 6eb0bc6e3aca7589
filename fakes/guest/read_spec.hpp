// The keys of a scenario's `world` that describe guests.
#pragma once

#include "fakes/guest/rules/spec.hpp"
#include "fakes/kit/shape.hpp"

namespace misfire {

std::vector<Shape> guest_keys();
Shape files_shape();

// The readers below expect a scenario that has been validated.
GuestSpec read_guest_spec(const Document& scenario, const Tree& world);
FileSpecs read_files(const Tree& files);

}  // namespace misfire
