#pragma once

#include <memory>

#include "fakes/declared/spec.hpp"
#include "fakes/kit/document.hpp"

namespace misfire {

// Reads the routes and feeds of a `world` that has been validated, and checks what a shape cannot.
std::shared_ptr<const declared::Spec> read_routes(const Document& document, const Tree& world);

}  // namespace misfire
