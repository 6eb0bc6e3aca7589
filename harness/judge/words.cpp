#include "harness/judge/words.hpp"

#include <algorithm>
#include <unordered_map>

#include "harness/base/strings.hpp"

namespace misfire {
namespace {

constexpr std::string_view white_space = " \t\r\n";

bool is_word_byte(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         static_cast<unsigned char>(c) >= 0x80;
}

bool is_number(std::string_view token) {
  return token.find_first_not_of("0123456789") == std::string_view::npos;
}

// Takes the next run of anything but white space. Empty at the end.
std::string_view take_field(std::string_view& text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(white_space)));
  const auto field = text.substr(0, text.find_first_of(white_space));
  text.remove_prefix(field.size());
  return field;
}

bool field_fits(const std::vector<std::string>& literals, std::string_view field) {
  if (literals.size() == 1) return field == literals.front();
  if (!field.starts_with(literals.front())) return false;
  field.remove_prefix(literals.front().size());
  for (std::size_t i = 1; i + 1 < literals.size(); ++i) {
    const auto at = field.find(literals[i]);
    if (at == std::string_view::npos) return false;
    field.remove_prefix(at + literals[i].size());
  }
  return field.ends_with(literals.back());
}

// Holes with no fixed word between them are one: a random token may have punctuation anywhere.
std::vector<std::string> literals_of(std::string_view field, const TextSet& varying_words) {
  std::vector<std::string> literals(1);
  bool word_since_hole = true;
  bool hole_is_a_number = false;
  for (const auto token : tokens_of(field)) {
    // The fraction of a number varies with it, though other texts may hold that word too.
    const bool is_its_fraction = hole_is_a_number && literals.back() == "." && is_number(token);
    if (varying_words.contains(token)) hole_is_a_number = is_number(token);
    if (!varying_words.contains(token) && !is_its_fraction) {
      literals.back() += token;
      word_since_hole = word_since_hole || is_word(token);
    } else if (word_since_hole) {
      literals.emplace_back();
      word_since_hole = false;
    } else {
      literals.back().clear();
    }
  }
  return literals;
}

}  // namespace

Texts tokens_of(std::string_view text) {
  Texts tokens;
  while (!text.empty()) {
    const auto length = std::ranges::find_if_not(text, is_word_byte) - text.begin();
    tokens.push_back(text.substr(0, std::max<std::size_t>(1, length)));
    text.remove_prefix(tokens.back().size());
  }
  return tokens;
}

bool is_word(std::string_view token) {
  return !token.empty() && is_word_byte(token.front());
}

bool contains_whole(std::string_view text, std::string_view part) {
  const auto splits_a_word = [&](std::size_t at) {
    return at > 0 && at < text.size() && is_word_byte(text[at - 1]) && is_word_byte(text[at]);
  };
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) {
    if (!splits_a_word(at) && !splits_a_word(at + part.size())) return true;
  }
  return false;
}

Changes::Changes(const Texts& ours, const Texts& theirs) {
  if (ours == theirs) return;
  std::unordered_map<std::string_view, std::pair<std::size_t, std::size_t>> counts;
  for (const auto text : ours) ++counts[text].first;
  TextSet their_words;
  for (const auto text : theirs) {
    auto& [our_count, their_count] = counts[text];
    if (their_count++ > 0 || our_count > 0) continue;
    added.push_back(text);
    for (const auto token : tokens_of(text)) their_words.insert(token);
  }
  for (const auto text : ours) {
    const auto [our_count, their_count] = counts[text];
    if (our_count == their_count || !texts.insert(text).second || their_count > 0) continue;
    for (const auto token : tokens_of(text)) {
      if (is_word(token) && !their_words.contains(token)) words.insert(token);
    }
  }
}

void Changes::merge(const Changes& other) {
  texts.insert(other.texts.begin(), other.texts.end());
  words.insert(other.words.begin(), other.words.end());
  added.insert(added.end(), other.added.begin(), other.added.end());
}

Pattern::Pattern(std::string_view text, const TextSet& varying_words) {
  while (!text.empty()) {
    const auto space = text.substr(0, text.find_first_not_of(white_space));
    glob_ += space;
    text_ += space;
    const auto field = take_field(text);
    if (field.empty()) break;
    const auto& literals = fields_.emplace_back(literals_of(field, varying_words));
    has_holes_ = has_holes_ || literals.size() > 1;
    for (const auto& literal : literals) {
      const char* hole = &literal == &literals.front() ? "" : "*";
      glob_.append(hole).append(glob_for(literal));
      text_.append(hole).append(literal);
    }
  }
}

bool Pattern::fits(std::string_view text) const {
  for (const auto& literals : fields_) {
    const auto field = take_field(text);
    if (field.empty() || !field_fits(literals, field)) return false;
  }
  return take_field(text).empty();
}

std::string with_article(std::string_view noun) {
  return (noun.find_first_of("aeio") == 0 ? "an " : "a ") + std::string(noun);
}

}  // namespace misfire
