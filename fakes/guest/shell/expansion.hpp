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
    expanded_gap,  // Between the values of an unquoted $@ or $*.
  };
  Kind kind = Kind::quoted;
  std::string text;
  bool unsure = false;  // Bash joins this gap by a space in some places, and by IFS in others.
};
using Pieces = std::vector<Piece>;

// Where the word stands, which matters to ~ and to splitting.
enum class Place { argument, assignment, operand };

Task<> expand_into(Shell& shell, const Word& word, Place place, Pieces& pieces);
Task<> expand_parameter(Shell& shell, const Parameter& parameter, bool quoted, Pieces& pieces);

// A word after splitting. Patterns meet the files only when all words have come this far.
struct Field {
  std::string text;
  std::string pattern{};  // Empty if the field is not a pattern.
};
using Fields = std::vector<Field>;

Task<> expand_fields(Shell& shell, const Word& word, Fields& fields);
// A quick `expand_fields` for a word that has nothing to expand. Returns false for any other.
bool add_if_plain(Shell& shell, const Word& word, Fields& fields);
// Moves the fields to the end of `words`, each pattern as the files that it names.
void expand_paths(Shell& shell, Fields& fields, Words& words);
void limit_words(Shell& shell, std::size_t count);
// To one string, with no splitting and no file names.
Task<std::string> expand_text(Shell& shell, const Word& word, Place place = Place::operand);
// Like `expand_text`, with a backslash before each of `special` that was quoted.
Task<std::string> expand_pattern(Shell& shell, const Word& word,
                                 std::string_view special = pattern_characters);
// As a here-document or a prompt.
Task<std::string> expand_document(Shell& shell, const std::string& text);
Task<std::vector<Initial>> expand_elements(Shell& shell, const std::vector<Word>& elements);

// The sources of the words that {a,b} and {1..3} make.
Words expand_braces(Shell& shell, const Word& word);

std::string field_separators(Shell& shell);

}  // namespace misfire::guest::shell
