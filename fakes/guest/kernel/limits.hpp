// Past any of these, the run is inconclusive.
#pragma once

#include <cstddef>

namespace misfire::guest {

inline constexpr std::size_t file_size_limit = std::size_t{64}
                                               << 20;  // Also for one string, and one output.
inline constexpr std::size_t process_limit = 512;      // At once, in one guest.
inline constexpr std::size_t step_limit = 200'000;     // In one guest, while no time passes.
inline constexpr std::size_t bytes_per_step = 1024;

}  // namespace misfire::guest
