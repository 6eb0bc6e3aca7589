// Values that an OpenAPI file gives as examples, or that fit its schemas.
#pragma once

#include "fakes/routes/openapi_file.hpp"

namespace misfire::routes {

// The example of a media type's entry, or else a value made from its schema, of about `size` bytes
// at most. Null if the file says nothing.
Tree sample_of(const OpenApiFile& file, const Tree& media, std::size_t size);
Tree sample_of(const OpenApiFile& file, const Tree& example, const Tree& schema, std::size_t size);

}  // namespace misfire::routes
