// The guest's regular expressions against the C library's, on inputs too small to hold that up.
#include <gtest/gtest.h>

#include <array>
#include <random>

#include "fakes/guest/utilities/regex.hpp"

namespace misfire::guest::utilities {
namespace {

using Tokens = std::vector<std::string>;

std::string drawn_from(const Tokens& tokens, std::size_t most, std::mt19937& random) {
  std::string text;
  for (auto left = random() % (most + 1); left > 0; --left)
    text += tokens[random() % tokens.size()];
  return text;
}

std::string by_the_guest(const std::string& pattern, int flags, const std::string& text) {
  try {
    const auto regex = Regex::compile(pattern, flags);
    const auto match = find_match(regex, {text}, [](std::size_t, std::size_t) {});
    if (!match) return "none";
    auto found = std::to_string(match->begin());
    for (std::size_t group = 0; group <= regex.groups; ++group)
      found.append("|").append(match->group(text, group));
    return found;
  } catch (const RegexError& error) {
    return "error " + std::to_string(error.code);
  }
}

std::string by_the_library(const std::string& pattern, int flags, const std::string& text) {
  regex_t regex;
  if (const int code = regcomp(&regex, pattern.c_str(), flags))
    return "error " + std::to_string(code == REG_EBRACE ? REG_BADBR : code);
  std::vector<regmatch_t> groups(regex.re_nsub + 1);
  const bool matches = regexec(&regex, text.c_str(), groups.size(), groups.data(), 0) == 0;
  regfree(&regex);
  if (!matches) return "none";
  auto found = std::to_string(groups[0].rm_so);
  for (const auto& [from, to] : groups)
    found += '|' + (from < 0 ? "" : text.substr(from, to - from));
  return found;
}

void expect_agreement(const Tokens& tokens, int flags) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 20'000; ++trial) {
    const auto pattern = drawn_from(tokens, 6, random);
    // Under two repeats, the library lets a group match once more, with nothing. POSIX does not.
    if (pattern.find("\\+\\+") != pattern.npos || pattern.find("\\?\\+") != pattern.npos ||
        pattern.find("*\\+") != pattern.npos || pattern.find("}\\+") != pattern.npos)
      continue;
    const auto text = drawn_from({"a", "a", "b", "B", " ", "-", "*"}, 7, random);
    ASSERT_EQ(by_the_guest(pattern, flags, text), by_the_library(pattern, flags, text))
        << "'" << pattern << "' in '" << text << "'";
  }
}

TEST(GuestRegex, BasicOnesMatchAsTheLibrarysDo) {
  // The library misses some back-references to a group with a counted repeat, so they stay apart.
  for (const auto* token : {"\\{2\\}", "\\1"}) {
    expect_agreement({"a", "b", ".", "*", "^", "$", "\\(", "\\)", "\\(a*\\)", "\\(.b\\)", "\\|",
                      "\\+", "\\?", "b\\{,1\\}", "\\w", "\\S", "+", "(", token},
                     0);
  }
}

TEST(GuestRegex, ExtendedOnesMatchAsTheLibrarysDo) {
  const Tokens tokens{"a", "b",      ".",    "*", "+",     "?",    "^",    "$",   "(",  ")",
                      "|", "(a|ab)", "(.b)", "{", "{1,2}", "{2,}", "[^a]", "\\<", "\\>"};
  expect_agreement(tokens, REG_EXTENDED);
  expect_agreement(tokens, REG_EXTENDED | REG_ICASE);
}

TEST(GuestRegex, BracketsMatchAsTheLibrarysDo) {
  expect_agreement(
      {"[", "[", "]", "]", "^", "-", "a", "b", "\\", "[:alpha:]", "[:no:]", "[.-.]", "[=a=]", "[:"},
      0);
}

}  // namespace
}  // namespace misfire::guest::utilities
