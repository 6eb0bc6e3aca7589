// From words as they were written to the text that they stand for. These throw ShellError.
#pragma once

#include "fakes/guest/shell/state.hpp"

namespace misfire::guest::shell {

constexpr std::string_view pattern_characters = "\\*?[]!^-(";

// Expanded text that still knows where it came from, which decides what happens to it next.
struct Piece {
  enum class Kind {
    quoted,
    written,       // Unquoted in the script: it can be a pattern.
    expanded,      // From an unquoted expansion: it is split too.
    quoted_gap,    // Between the values of "$@". The text joins them where there is no splitting.
    expanded_gap,  // The same for $@ and $*.
  };
  Kind kind = Kind::quoted;
  std::string text;
};
using Pieces = std::vector<Piece>;

// Where the word stands, which matters to ~ and to splitting.
enum class Place { argument, assignment, operand };

Task<> expand_into(Shell& shell, const Word& word, Place place, Pieces& pieces);
Task<> expand_parameter(Shell& shell, const Parameter& parameter, bool quoted, Pieces& pieces);

// Every step, to any number of fields.
Task<> expand_fields(Shell& shell, const Word& word, Words& fields);
// To one string, with no splitting and no file names.
Task<std::string> expand_text(Shell& shell, const Word& word, Place place = Place::operand);
// The same, with a backslash before each of `special` that was quoted.
Task<std::string> expand_pattern(Shell& shell, const Word& word,
                                 std::string_view special = pattern_characters);
// As a here-document or a prompt.
Task<std::string> expand_document(Shell& shell, const std::string& text);
Task<std::vector<Initial>> expand_elements(Shell& shell, const std::vector<Word>& elements);

// The sources of the words that {a,b} and {1..3} make.
Words expand_braces(Shell& shell, const Word& word);

std::string field_separators(Shell& shell);

}  // namespace misfire::guest::shell
