#include "fakes/guest/shell/characters.hpp"

#include <charconv>
#include <cstdint>

namespace misfire::guest::shell {
namespace {

constexpr std::string_view escape_letters = "abEefnrtv\\'\"?";
constexpr std::string_view escape_values = "\a\b\033\033\f\n\r\t\v\\'\"?";

std::string dollar_quoted(std::string_view text) {
  std::string out = "$'";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (const auto at = escape_values.find(c); at != std::string_view::npos && !among(c, "\"?")) {
      out += {'\\', escape_letters[at]};
    } else if (!is_printable({&c, 1})) {
      out += '\\';
      for (const int shift : {6, 3, 0}) out += static_cast<char>('0' + (byte >> shift & 7));
    } else {
      out += c;
    }
  }
  return out + "'";
}

}  // namespace

std::optional<std::string> decode_escapes(std::string_view text) {
  std::string out;
  for (std::size_t at = 0; at < text.size();) {
    if (text[at] != '\\' || at + 1 == text.size()) {
      out += text[at++];
      continue;
    }
    const char letter = text[at + 1];
    const bool octal = among(letter, "01234567");
    const std::size_t longest = octal ? 3 : letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
    const auto digits = text.substr(at + (octal ? 1 : 2), longest);
    std::uint32_t code = 0;
    const char* end = std::from_chars(digits.begin(), digits.end(), code, octal ? 8 : 16).ptr;
    at += 2;
    if (const auto known = escape_letters.find(letter); known != std::string_view::npos) {
      out += escape_values[known];
    } else if (letter == 'c' && at < text.size()) {
      out += static_cast<char>(text[at] == '?' ? 0x7f : text[at] & 0x1f);
      ++at;
    } else if ((octal || among(letter, "xuU")) && end != digits.begin()) {
      at = end - text.begin();
      if (among(letter, "uU") && code > 0x7f) return std::nullopt;
      out += static_cast<char>(code);
    } else {
      out += {'\\', letter};
    }
  }
  return out.substr(0, out.find('\0'));
}

std::string single_quoted(std::string_view text) {
  if (text == "'") return "\\'";
  std::string out = "'";
  for (const char c : text) out += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return out + "'";
}

std::string double_quoted(std::string_view text) {
  if (!is_printable(text)) return dollar_quoted(text);
  std::string out = "\"";
  for (const char c : text) {
    if (among(c, "\"\\$`")) out += '\\';
    out += c;
  }
  return out + '"';
}

std::string quoted_if_needed(std::string_view text) {
  if (text.empty() || among(text[0], "~#") ||
      text.find_first_of(" \t\n'\"\\|&;()<>!{}*[?]^$`") != std::string_view::npos) {
    return single_quoted(text);
  }
  if (!is_printable(text)) return dollar_quoted(text);
  return std::string(text);
}

}  // namespace misfire::guest::shell
