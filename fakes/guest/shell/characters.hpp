// Classes of characters, and quoting, in the C locale.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace misfire::guest::shell {

inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
inline bool starts_name(char c) {
  return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
inline bool continues_name(char c) {
  return starts_name(c) || is_digit(c);
}
inline bool is_operator(char c) {
  return c == '\n' || c == ';' || c == '&' || c == '|' || c == '(' || c == ')' || c == '<' ||
         c == '>';
}
inline bool ends_word(char c) {
  return c == ' ' || c == '\t' || is_operator(c);
}
// Whether `c` means nothing but itself, wherever it stands in a command's word.
inline bool is_ordinary(char c) {
  return continues_name(c) || c == '-' || c == '.' || c == '/';
}
inline bool among(char c, std::string_view set) {
  return set.find(c) != std::string_view::npos;
}
inline bool among(std::string_view text, std::initializer_list<std::string_view> set) {
  return std::find(set.begin(), set.end(), text) != set.end();
}
inline bool is_number(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), is_digit);
}
inline bool is_name(std::string_view text) {
  return !text.empty() && starts_name(text[0]) &&
         std::all_of(text.begin(), text.end(), continues_name);
}
inline bool is_printable(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; });
}
inline std::string uppercase(std::string text) {
  for (char& c : text) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return text;
}

// What $'text' stands for. Nothing if that depends on the locale.
std::optional<std::string> decode_escapes(std::string_view text);
// As ${name@Q} and `trap` write it.
std::string single_quoted(std::string_view text);
// As `declare -p` writes it.
std::string double_quoted(std::string_view text);
// As `set -x` writes it.
std::string quoted_if_needed(std::string_view text);

}  // namespace misfire::guest::shell
