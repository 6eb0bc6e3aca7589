#include "fakes/guest/utilities/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace misfire::guest::utilities {
namespace {

locale_t c_locale() {
  static auto* const locale = newlocale(LC_ALL_MASK, "C", nullptr);
  return locale;
}

}  // namespace

PlainLocale::PlainLocale() : previous_(uselocale(c_locale())) {}

PlainLocale::~PlainLocale() {
  uselocale(previous_);
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

bool is_number(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

std::string uppercase(std::string_view text) {
  std::string upper(text);
  std::ranges::transform(upper, upper.begin(), to_upper);
  return upper;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view take_while(std::string_view& text, std::string_view set) {
  const auto taken = text.substr(0, text.find_first_not_of(set));
  text.remove_prefix(taken.size());
  return taken;
}

std::optional<std::int64_t> take_number(std::string_view& text, int base, std::size_t most_digits) {
  std::uint64_t value = 0;
  const auto* end = text.data() + std::min(text.size(), most_digits);
  const auto read = std::from_chars(text.data(), end, value, base);
  if (read.ec != std::errc()) return std::nullopt;
  text.remove_prefix(read.ptr - text.data());
  return static_cast<std::int64_t>(value);
}

std::string take_escape(std::string_view& text, Octal octal) {
  const auto byte = [](std::int64_t value) { return std::string(1, static_cast<char>(value)); };
  if (text.empty()) return "\\";
  if (octal != Octal::bare && take_prefix(text, "0")) {
    return byte(take_number(text, 8, 3).value_or(0));
  }
  if (octal != Octal::after_zero) {
    if (const auto value = take_number(text, 8, 3)) return byte(*value);
  }
  const char letter = text.front();
  text.remove_prefix(1);
  if (letter == 'x') {
    if (const auto value = take_number(text, 16, 2)) return byte(*value);
  }
  if (letter == 'u' || letter == 'U') {
    if (const auto value = take_number(text, 16, letter == 'u' ? 4 : 8)) {
      if (*value < 0x80) return byte(*value);
      return *value < 0x10000 ? fmt::format("\\u{:04X}", *value) : fmt::format("\\U{:08X}", *value);
    }
  }
  if (octal == Octal::bare && is_among(letter, "\"'?")) return byte(letter);
  const auto known = std::string_view("abeEfnrtv\\").find(letter);
  if (known == std::string_view::npos) return {'\\', letter};
  return byte("\a\b\033\033\f\n\r\t\v\\"[known]);
}

std::string unescape(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const char c = text.front();
    text.remove_prefix(1);
    plain += c == '\\' ? take_escape(text, Octal::bare) : std::string(1, c);
  }
  return plain;
}

std::string quote(std::string_view name) {
  if (contains(name, "'") && name.find_first_of("\"$`\\!") == std::string_view::npos) {
    return fmt::format("\"{}\"", name);
  }
  return fmt::format("'{}'", replace_all(name, "'", "'\\''"));
}

std::string quote_if_needed(std::string_view name) {
  const auto special = name.find_first_of(" \t\n!\"$&'()*:;<=>?[\\^`|");
  const bool plain = !name.empty() && !is_among(name[0], "#~") && special == std::string_view::npos;
  return plain ? std::string(name) : quote(name);
}

std::string base_name(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  return std::string(path == "/" ? path : path.substr(path.rfind('/') + 1));
}

std::string folder_name(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  if (!contains(path, "/")) return ".";
  path = path.substr(0, path.rfind('/') + 1);
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  return std::string(path);
}

std::string join_path(std::string_view folder, std::string_view name) {
  return fmt::format("{}{}{}", folder, folder.empty() || folder.ends_with('/') ? "" : "/", name);
}

std::optional<std::int64_t> parse_size(std::string_view text) {
  auto size = take_number(text);
  if (!size || text.empty()) return size;
  if (text == "c") return size;
  const auto power = std::string_view("KMGT").find(to_upper(text[0]));
  const bool blocks = text == "b";
  if (!blocks && (power == std::string_view::npos || !is_one_of(text.substr(1), {"", "B", "iB"}))) {
    return std::nullopt;
  }
  const std::int64_t unit = blocks ? 512 : text.substr(1) == "B" ? 1000 : 1024;
  for (std::size_t times = blocks ? 1 : power + 1; times > 0; --times) {
    if (__builtin_mul_overflow(*size, unit, &*size)) return std::nullopt;
  }
  return size;
}

std::optional<long double> parse_real(const std::string& text) {
  const PlainLocale plain;
  char* end = nullptr;
  const auto value = std::strtold(text.c_str(), &end);
  if (text.empty() || end != text.c_str() + text.size() || std::isnan(value)) return std::nullopt;
  return value;
}

std::string format_real(std::string directive, long double value) {
  const PlainLocale plain;
  directive.insert(directive.size() - 1, "L");
  std::string text(std::snprintf(nullptr, 0, directive.c_str(), value), '\0');
  std::snprintf(text.data(), text.size() + 1, directive.c_str(), value);
  return text;
}

std::string human_size(std::size_t bytes) {
  if (bytes < 1024) return std::to_string(bytes);
  auto size = static_cast<double>(bytes) / 1024;
  const char* unit = "KMGTPE";
  for (; std::ceil(size) >= 1024; size /= 1024) ++unit;
  const auto tenths = std::ceil(size * 10) / 10;
  return tenths < 10 ? fmt::format("{:.1f}{}", tenths, *unit)
                     : fmt::format("{:.0f}{}", std::ceil(size), *unit);
}

}  // namespace misfire::guest::utilities
