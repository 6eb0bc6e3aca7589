// Tells a credential by its name or its shape, with no knowledge of any value.
#pragma once

#include <string_view>
#include <vector>

namespace misfire {

struct TextSpan {
  std::size_t begin = 0;
  std::size_t end = 0;

  std::string_view in(std::string_view text) const { return text.substr(begin, end - begin); }
  auto operator<=>(const TextSpan&) const = default;
};

// Of a variable, header, field or flag: API_KEY, but not TOKEN_FILE or next_page_token.
bool names_a_credential(std::string_view name);
// False for a switch, a path, a placeholder or a default that everybody knows, whatever its name.
bool may_be_a_credential(std::string_view value);
// Letters in the case of an ordinary word, or only digits. Any text may hold one by chance.
bool is_plain_word(std::string_view text);
bool mixes_letters_and_digits(std::string_view text);
bool is_letter_or_digit(char letter);
// What follows "Bearer " or its like, or else all of `value`.
std::string_view without_scheme(std::string_view value);

// Values that follow a credential's name, passwords in URLs, private keys and well-known tokens.
std::vector<TextSpan> credentials_in(std::string_view text);

}  // namespace misfire
