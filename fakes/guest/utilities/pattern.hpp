// A regular expression or a glob, whose work counts against the limits of a process.
#pragma once

#include "fakes/guest/utilities/call.hpp"
#include "fakes/guest/utilities/regex.hpp"

namespace misfire::guest::utilities {

class Pattern {
 public:
  // `flags` are regcomp's. If it is malformed, this throws RegexError.
  Pattern(Process& process, std::string_view source, int flags);
  // Here the call fails instead.
  Pattern(Call& call, const std::string& source, int flags);

  bool matches(std::string_view text) const;
  // What is outside `from` and `to` is context: ^ and $ do not match there.
  std::optional<Match> find(std::string_view text, std::size_t from = 0,
                            std::size_t to = std::string::npos) const;
  std::size_t groups() const { return regex_.groups; }

 private:
  void compile(std::string_view source, int flags);
  std::optional<Match> search(const RegexSearch& wanted) const;

  Process* process_;
  Regex regex_;
  Holding held_;
};

// `flags` are fnmatch's.
bool matches_glob(Process& process, const std::string& pattern, const std::string& text,
                  int flags = 0);

}  // namespace misfire::guest::utilities
