// Tokens that change from one attempt to the next, and so must not make two texts differ.
#pragma once

#include <bitset>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

namespace misfire {

inline constexpr std::string_view masked_token = "<id>";

// Masks what is almost surely generated: UUIDs, and hex or decimal runs of eight digits or more.
std::string mask_generated(std::string_view text);
// Also masks what may be generated: `$$`, `$RANDOM`, the suffixes of mktemp and nanoid, a time of
// day and the number of an attempt.
std::string mask_possibly_generated(std::string_view text);
// Also masks every other word that has a digit.
std::string mask_numbers(std::string_view text);

// Masks UUIDs, and each token that it was given wherever that stands as a word of its own.
class TokenMask {
 public:
  // The token must outlive the mask.
  void add(std::string_view token);
  std::string apply(std::string_view text) const;

 private:
  std::bitset<256> first_bytes_;  // Spares most words a lookup.
  std::unordered_set<std::string_view> tokens_;
  std::unordered_map<std::string_view, std::set<std::size_t>> lengths_by_first_word_;
};

}  // namespace misfire
