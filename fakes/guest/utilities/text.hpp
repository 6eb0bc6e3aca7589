// Names, numbers and escapes, as GNU's utilities read and write them in the C locale.
#pragma once

#include <clocale>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "harness/base/strings.hpp"

namespace misfire::guest::utilities {

// While it lives, the C library ignores the locale of the program that misfire is part of.
class PlainLocale {
 public:
  PlainLocale();
  PlainLocale(const PlainLocale&) = delete;
  PlainLocale& operator=(const PlainLocale&) = delete;
  ~PlainLocale();

 private:
  locale_t previous_;
};

inline constexpr std::string_view decimal_digits = "0123456789";

inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
inline bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
inline bool is_blank(char c) {
  return c == ' ' || c == '\t';
}
inline bool is_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}
inline char to_upper(char c) {
  return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
}
inline char to_lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}
inline bool is_among(char c, std::string_view set) {
  return set.find(c) != std::string_view::npos;
}
bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices);
bool is_number(std::string_view text);  // Digits only.
std::string uppercase(std::string_view text);

// Each `take_` function removes what it reads from the front of `text`.
bool take_prefix(std::string_view& text, std::string_view prefix);
std::string_view take_while(std::string_view& text, std::string_view set);
std::optional<std::int64_t> take_number(std::string_view& text, int base = 10,
                                        std::size_t most_digits = 18);

// How octal is written: \0101 for echo, \101 in printf's format, and either for %b.
enum class Octal { after_zero, bare, either };
// `text` is what follows a backslash. An unknown escape stands for itself.
std::string take_escape(std::string_view& text, Octal octal);
std::string unescape(std::string_view text);

std::string quote(std::string_view name);
std::string quote_if_needed(std::string_view name);

std::string base_name(std::string_view path);
std::string folder_name(std::string_view path);
std::string join_path(std::string_view folder, std::string_view name);

// "10", "4K", "1MiB", "2MB"
std::optional<std::int64_t> parse_size(std::string_view text);
std::optional<long double> parse_real(const std::string& text);
// `directive` is like "%5.2f".
std::string format_real(std::string directive, long double value);
// "3.9K"
std::string human_size(std::size_t bytes);

}  // namespace misfire::guest::utilities
