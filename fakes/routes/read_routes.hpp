#pragma once

#include <memory>

#include "fakes/kit/document.hpp"
#include "fakes/routes/spec.hpp"

namespace misfire {

// Reads the routes and feeds of a `world` that has been validated, and checks what a shape cannot.
std::shared_ptr<const routes::Spec> read_routes(const Document& document, const Tree& world);

}  // namespace misfire
