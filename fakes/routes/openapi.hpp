#pragma once

#include <filesystem>

#include "fakes/kit/document.hpp"

namespace misfire {

// Drafts `world.routes` from an OpenAPI 3 or Swagger 2 file, in JSON or YAML. Throws InputError.
Tree routes_from_openapi(const std::filesystem::path& file);

}  // namespace misfire
