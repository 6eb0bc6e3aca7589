#include "harness/base/strings.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <numeric>

namespace misfire {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string concat(std::initializer_list<std::string_view> parts) {
  std::size_t size = 0;
  for (const auto part : parts) size += part.size();
  std::string text(size, '\0');
  char* end = text.data();
  for (const auto part : parts) end = std::copy(part.begin(), part.end(), end);
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
  }
  return parts;
}

std::string_view trim(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  while (!from.empty()) {
    const auto at = text.find(from);
    if (at == std::string_view::npos) break;
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool glob_matches(const std::string& pattern, const std::string& text) {
  if (pattern == text || fnmatch(pattern.c_str(), text.c_str(), 0) == 0) return true;
  // A glob that is copied from a report has this where a credential stood.
  constexpr std::string_view hidden = "<hidden>";
  return contains(pattern, hidden) &&
         fnmatch(replace_all(pattern, hidden, "*").c_str(), text.c_str(), 0) == 0;
}

std::string glob_for(std::string_view text) {
  std::string pattern;
  for (const char letter : text) {
    if (contains("*?[\\", {&letter, 1})) pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

std::string printable(std::string_view text, std::size_t longest) {
  namespace utf = boost::locale::utf;
  std::string shown;
  for (const char* next = text.begin(); next != text.end();) {
    if (shown.size() >= longest) return shown + "...";
    const char* start = next;
    const auto point = utf::utf_traits<char>::decode(next, text.end());
    if (point == '\n') {
      shown += "\\n";
    } else if (point == utf::illegal || point == utf::incomplete || point < 0x20 ||
               (point >= 0x7f && point < 0xa0) || point == 0xfffe || point == 0xffff) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(*start));
      next = start + 1;
    } else {
      shown.append(start, next);
    }
  }
  return shown;
}

std::string unknown_name(std::string_view what, std::string_view name,
                         const std::vector<std::string>& valid) {
  auto message = fmt::format("unknown {} \"{}\"", what, printable(name, 80));
  if (valid.empty()) return message;
  const auto typed = lowercase(name.substr(0, 80));
  const auto nearest = std::ranges::min_element(valid, {}, [&](const std::string& candidate) {
    // "exec" is nearer to "sandbox.exec" than to any other short word.
    const bool abbreviates = typed.size() > 2 && contains(lowercase(candidate), typed);
    return std::pair(!abbreviates, edit_distance(typed, lowercase(candidate)));
  });
  return fmt::format("{}; did you mean \"{}\"?", message, *nearest);
}

}  // namespace misfire
