// Text as words, and which of them differ between two runs. How a word is spelt decides nothing.
#pragma once

#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace misfire {

using Texts = std::vector<std::string_view>;
// Only ever asked what it contains, so its order reaches no verdict.
using TextSet = std::unordered_set<std::string_view>;

// A run of letters, digits and bytes beyond ASCII is a word. Every other byte is a token too.
Texts tokens_of(std::string_view text);
bool is_word(std::string_view token);
// Whether `part` stands in `text` and splits no word there.
bool contains_whole(std::string_view text, std::string_view part);

// "a container", "an image"
std::string with_article(std::string_view noun);

// What another run made of some texts.
struct Changes {
  Changes() = default;
  Changes(const Texts& ours, const Texts& theirs);
  void merge(const Changes& other);

  TextSet texts;  // Ours that it has less or more often.
  TextSet words;  // Those words of the texts it lacks that its new texts lack too.
  Texts added;    // Its new texts.
};

// A text with holes where it varies. A hole stands for anything but white space.
class Pattern {
 public:
  Pattern(std::string_view text, const TextSet& varying_words);

  bool has_holes() const { return has_holes_; }
  bool fits(std::string_view text) const;
  // With "*" for each hole: as a glob, and for people.
  const std::string& glob() const { return glob_; }
  const std::string& text() const { return text_; }

 private:
  std::vector<std::vector<std::string>>
      fields_;  // In each, what lies around and between its holes.
  std::string glob_;
  std::string text_;
  bool has_holes_ = false;
};

}  // namespace misfire
