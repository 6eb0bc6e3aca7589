// Shell patterns, as in `case`, ${name#pattern} and file names.
#pragma once

#include <bitset>

#include "fakes/guest/shell/state.hpp"

namespace misfire::guest::shell {

// Unlike fnmatch, it finds every matching start of a text in one pass.
class Pattern {
 public:
  // A backslash quotes the next character.
  Pattern(Shell& shell, std::string_view pattern, bool ignores_case = false);

  bool matches(std::string_view text) const { return prefix(text, true) == text.size(); }
  // The length of the longest or shortest match at the start or at the end.
  std::optional<std::size_t> prefix(std::string_view text, bool longest) const;
  std::optional<std::size_t> suffix(std::string_view text, bool longest) const;
  bool is_literal() const { return is_literal_; }
  const std::string& literal() const { return literal_; }

 private:
  struct Step {
    std::bitset<256> accepts;
    bool repeats = false;
  };
  std::optional<std::size_t> match(std::string_view text, bool longest, bool backwards) const;

  Shell& shell_;
  std::vector<Step> steps_;
  bool is_literal_ = true;
  bool counts_characters_ = false;
  std::string literal_;
  Holding held_;
};

// The paths that match, in byte order.
Words matching_paths(Shell& shell, std::string_view pattern);

}  // namespace misfire::guest::shell
