// Small operations on text that several parts share.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace misfire {

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Quicker than fmt::format or a chain of +, for text that every run makes.
std::string concat(std::initializer_list<std::string_view> parts);
// A separator at the very end does not start another part.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
std::optional<std::int64_t> parse_integer(std::string_view text);
// "1 plan", "2 plans"
std::string counted(std::size_t count, std::string_view noun);

bool glob_matches(const std::string& pattern, const std::string& text);
// A pattern that matches `text` and nothing else.
std::string glob_for(std::string_view text);

// One line that is safe on a terminal: control characters and bad UTF-8 become escapes.
std::string printable(std::string_view text, std::size_t longest = 200);

// `unknown fault "lose_repyl"; did you mean "lose_reply"?`
std::string unknown_name(std::string_view what, std::string_view name,
                         const std::vector<std::string>& valid);

}  // namespace misfire
