// Parsed JSON takes many times the memory of its text, and copying or printing it recurses.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace misfire {

inline constexpr std::size_t json_value_limit = 2'000'000;

// Says which limit `text` is over, without building it. Malformed text is left to its parser.
std::optional<std::string> over_json_limits(std::string_view text);

}  // namespace misfire
