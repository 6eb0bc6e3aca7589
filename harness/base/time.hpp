// Simulated time as text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "misfire/duration.hpp"

namespace misfire {

// Every run starts at 2026-01-01T00:00:00Z.
inline constexpr std::chrono::seconds run_epoch{1'767'225'600};
inline constexpr Duration longest_duration = std::chrono::hours(24 * 365);

// "250ms", "1.5s", "1m30s". Nothing if malformed or above `longest_duration`.
std::optional<Duration> parse_duration(std::string_view text);
// The inverse, in the largest unit that is exact.
std::string format_duration(Duration duration);
// "3.214s"
std::string format_seconds(Duration moment);

std::string rfc3339(Duration moment);
std::string rfc3339_nano(Duration moment);
std::string http_date(Duration moment);

}  // namespace misfire
