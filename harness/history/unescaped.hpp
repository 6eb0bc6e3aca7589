// Text with its quoting and escaping taken off, so that all spellings of a value read the same.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/history/credentials.hpp"

namespace misfire {

// Undoes the escapes of JSON, C, URLs, shells and globs, however often they were applied. It loses
// quotes and backslashes, so compare it only with text that went the same way.
class Unescaped {
 public:
  explicit Unescaped(std::string_view original);

  const std::string& text() const { return text_; }
  // Where a part of `text()`, which is not empty, stands in the original.
  TextSpan original(TextSpan span) const {
    return {sources_[span.begin].begin, sources_[span.end - 1].end};
  }

 private:
  void add(char letter, TextSpan source);
  // Returns where the original goes on.
  std::size_t add_escape(std::string_view original, std::size_t at);

  std::string text_;
  std::vector<TextSpan> sources_;  // One for each byte of `text_`.
};

}  // namespace misfire
