// Where a real guest's files come from.
#pragma once

#include <filesystem>

#include "fakes/guest/rules/spec.hpp"

namespace misfire::guest {

// This machine's programs and libraries, for a guest of any image.
RealImage machine_image();
// A folder, or an archive from `docker save` or `docker export`, which is unpacked into the user's
// cache the first time. Throws InputError.
RealImage load_image(std::string glob, const std::filesystem::path& source);

}  // namespace misfire::guest
