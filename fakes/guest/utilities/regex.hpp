// POSIX regular expressions with GNU's additions, in the C locale. The C library's can take any
// amount of time and memory, and cannot be stopped. These say what they use as they go.
#pragma once

#include <regex.h>

#include <bitset>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace misfire::guest::utilities {

inline constexpr std::size_t regex_size_limit = 20'000;  // Instructions, with repeats written out.

// One of regcomp's codes. REG_ESIZE is for a pattern past the limit, or nested too deep.
struct RegexError {
  int code = 0;
};

// The members of [:name:].
std::optional<std::bitset<256>> class_named(std::string_view name);

struct Regex {
  struct Instruction {
    enum Kind : std::uint8_t {
      byte,      // One of `sets[value]`.
      bytes,     // Any number of them.
      choice,    // The next instruction, or else the one that is `value` further on.
      jump,      // To that one.
      save,      // The position, in slot `value`.
      progress,  // Like `save`, but fails if the position is unchanged. That ends an empty loop.
      anchor,    // `value` is its character: one of ^$`'<>bB
      repeated,  // The text of group `value`.
      done,
    };
    Kind kind = done;
    int value = 0;
    std::uint32_t branch = 0;  // Numbers those that can go two ways.
  };

  // `flags` are regcomp's. Throws RegexError.
  static Regex compile(std::string_view source, int flags);

  std::vector<Instruction> program;
  std::vector<std::bitset<256>> sets;
  std::bitset<256> first;  // A match can start only at one of these, or at the end.
  std::size_t groups = 0;
  std::size_t slots = 0;  // Two for the match and for each group, and then one for each loop.
  std::uint32_t branches = 0;
  std::size_t cost = 0;  // The work that compiling it took.
  bool refers_back = false;
  bool ignores_case = false;
};

struct Match {
  std::size_t begin() const { return slots[0]; }
  std::size_t end() const { return slots[1]; }
  // Returns an empty text for a group that took no part in the match.
  std::string_view group(std::string_view text, std::size_t number) const;

  std::vector<int> slots;
};

struct RegexSearch {
  std::string_view text;
  // What is outside these is context: ^ and $ do not match there.
  std::size_t from = 0;
  std::size_t to = std::string_view::npos;
  bool any_will_do = false;
};

// Is told of the work since its last call, and of the memory in use. It throws to end the search.
using RegexMeter = std::function<void(std::size_t work, std::size_t bytes)>;

// The leftmost match, and of those the longest.
std::optional<Match> find_match(const Regex& regex, const RegexSearch& search,
                                const RegexMeter& meter);

}  // namespace misfire::guest::utilities
