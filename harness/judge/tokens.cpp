#include "harness/judge/tokens.hpp"

#include <algorithm>

#include "harness/base/strings.hpp"

namespace misfire {
namespace {

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
bool is_upper(char c) {
  return c >= 'A' && c <= 'Z';
}
bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}
bool is_word(char c) {
  return is_digit(c) || is_upper(c) || is_lower(c);
}
bool is_hex(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F');
}

constexpr std::string_view uuid_shape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

bool starts_with_uuid(std::string_view text) {
  return std::ranges::equal(text.substr(0, uuid_shape.size()), uuid_shape,
                            [](char c, char shape) { return shape == '-' ? c == '-' : is_hex(c); });
}

// A run of letters and digits, or else one character.
std::string_view first_word(std::string_view text) {
  const auto length = std::ranges::find_if_not(text, is_word) - text.begin();
  return text.substr(0, std::max<std::size_t>(1, length));
}

// `token_length(word, rest)` says how much of `rest`, which starts with `word`, to mask.
template <class TokenLength>
std::string mask(std::string_view text, TokenLength token_length) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const auto word = first_word(text);
    const std::size_t length =
        starts_with_uuid(text) ? uuid_shape.size() : token_length(word, text);
    result += length > 0 ? masked_token : word;
    text.remove_prefix(length > 0 ? length : word.size());
  }
  return result;
}

bool is_generated(std::string_view word) {
  return word.size() >= 8 && std::ranges::all_of(word, is_hex);
}

bool is_possibly_generated(std::string_view word) {
  const bool mixed_case =
      std::ranges::any_of(word.substr(1), is_upper) && std::ranges::any_of(word, is_lower);
  return is_generated(word) || (word.size() >= 4 && std::ranges::any_of(word, is_digit)) ||
         (word.size() >= 6 && mixed_case);
}

// 12:30:05, 2026-01-01T12:30:05.2Z or 1767225600.25 at the start of `text`; else 0.
std::size_t timestamp_length(std::string_view text) {
  constexpr std::size_t longest = 40;
  if (!is_digit(text.front())) return 0;
  text = text.substr(0, longest);
  std::string shape(text.substr(0, text.find_first_not_of("0123456789:.-+TZ")));
  std::ranges::replace_if(shape, is_digit, '0');
  return contains(shape, "0:00:00") || shape.starts_with("0000000000.0") ? shape.size() : 0;
}

// Whether a number after `before` counts attempts, as in `--attempt 2` or `RETRY=2`.
bool counts_attempts(std::string_view before) {
  if (before.empty()) return false;
  before.remove_suffix(1);
  const auto length = std::find_if_not(before.rbegin(), before.rend(), is_word) - before.rbegin();
  const auto label = lowercase(before.substr(before.size() - length));
  return label == "attempt" || label == "try" || label == "retry";
}

}  // namespace

std::string mask_generated(std::string_view text) {
  return mask(text, [](auto word, auto) { return is_generated(word) ? word.size() : 0; });
}

std::string mask_possibly_generated(std::string_view text) {
  return mask(text, [&](std::string_view word, std::string_view rest) {
    if (const auto length = timestamp_length(rest)) return length;
    const bool is_counter = std::ranges::all_of(word, is_digit) &&
                            counts_attempts(text.substr(0, text.size() - rest.size()));
    return is_counter || is_possibly_generated(word) ? word.size() : 0;
  });
}

std::string mask_numbers(std::string_view text) {
  return mask(mask_possibly_generated(text), [](auto word, auto) {
    return std::ranges::any_of(word, is_digit) ? word.size() : 0;
  });
}

void TokenMask::add(std::string_view token) {
  if (token.empty() || !tokens_.insert(token).second) return;
  first_bytes_.set(static_cast<unsigned char>(token.front()));
  lengths_by_first_word_[first_word(token)].insert(token.size());
}

std::string TokenMask::apply(std::string_view text) const {
  return mask(text, [&](std::string_view word, std::string_view rest) {
    std::size_t longest = 0;
    if (!first_bytes_[static_cast<unsigned char>(word.front())]) return longest;
    const auto found = lengths_by_first_word_.find(word);
    if (found == lengths_by_first_word_.end()) return longest;
    for (const auto length : found->second) {
      const bool ends_word =
          length == rest.size() || (length < rest.size() && !is_word(rest[length]));
      if (ends_word && tokens_.contains(rest.substr(0, length))) longest = length;
    }
    return longest;
  });
}

}  // namespace misfire
