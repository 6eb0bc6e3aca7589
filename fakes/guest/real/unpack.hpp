#pragma once

#include <filesystem>

namespace misfire::guest {

inline constexpr std::size_t image_config_limit = std::size_t{4} << 20;
inline constexpr std::int64_t image_size_limit = std::int64_t{32} << 30;

// Makes `into`/root, and `into`/config.json if the archive has one. `into` must be empty and free
// of links. Nothing in the archive can reach outside it. Throws what went wrong.
void unpack_image(const std::filesystem::path& archive, const std::filesystem::path& into);

}  // namespace misfire::guest
