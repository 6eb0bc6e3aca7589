// A POSIX regular expression, with GNU's additions.
#pragma once

#include <regex.h>

#include <array>

#include "fakes/guest/utilities/call.hpp"

namespace misfire::guest::utilities {

// Stops at the limit if regcomp would need too much memory.
void limit_pattern(Process& process, std::string_view source, int flags);

struct Match {
  std::size_t begin() const { return groups[0].rm_so; }
  std::size_t end() const { return groups[0].rm_eo; }
  std::string_view group(std::string_view text, std::size_t number) const;

  std::array<regmatch_t, 10> groups{};
};

class Pattern {
 public:
  // `flags` are regcomp's. If it is malformed, the call fails.
  Pattern(Call& call, const std::string& source, int flags);

  bool matches(const std::string& text) const;
  // What is outside `from` and `to` is context: ^ and $ do not match there.
  std::optional<Match> find(const std::string& text, std::size_t from = 0,
                            std::size_t to = std::string::npos) const;
  std::size_t groups() const { return compiled_->re_nsub; }

 private:
  // The C library starts afresh at each position, so a long text with no match takes quadratic
  // time. This is one pass, and nothing if it does not apply.
  std::optional<bool> scan(const std::string& text) const;

  std::string source_;
  int flags_;
  std::shared_ptr<regex_t> compiled_;
  mutable std::shared_ptr<regex_t> scanner_;  // Made when it is first needed.
};

}  // namespace misfire::guest::utilities
