// The daemon's rule for the names of containers and volumes.
#pragma once

#include <string_view>

namespace misfire::docker {

// [a-zA-Z0-9][a-zA-Z0-9_.-]*
inline bool is_plain_name(std::string_view name) {
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
  return !name.empty() && name.find_first_not_of(allowed) == std::string_view::npos &&
         name.find_first_of("_.-") != 0;
}

}  // namespace misfire::docker
