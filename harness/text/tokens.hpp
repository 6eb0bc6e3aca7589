// Tokens that change from one attempt to the next, and so must not make two texts differ.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace misfire {

inline constexpr std::string_view masked_token = "<id>";

// Masks what is almost surely generated: UUIDs, and hex or decimal runs of eight digits or more.
std::string mask_generated(std::string_view text);
// Also masks what may be generated: `$$`, `$RANDOM`, the suffixes of mktemp and nanoid.
std::string mask_possibly_generated(std::string_view text);
// Masks UUIDs, and each of `tokens` wherever it stands as a word of its own.
std::string mask_tokens(std::string_view text, std::vector<std::string_view> tokens);

}  // namespace misfire
