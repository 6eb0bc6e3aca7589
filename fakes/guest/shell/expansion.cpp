#include "fakes/guest/shell/expansion.hpp"

#include <fmt/format.h>

#include "fakes/guest/shell/children.hpp"
#include "fakes/guest/shell/parser.hpp"
#include "fakes/guest/shell/pattern.hpp"

namespace misfire::guest::shell {
namespace {

std::optional<std::string> tilde_folder(Shell& shell, std::string_view name) {
  if (name.empty()) return text_of(shell, "HOME", shell.process->user().home);
  if (name == "+" || name == "-") return value_of(shell, {name == "+" ? "PWD" : "OLDPWD"});
  if (!is_name(name)) return std::nullopt;
  if (name == shell.process->user().name) return shell.process->user().home;
  const auto user = find_user(name);
  if (!user) shell.process->not_modelled(fmt::format("the home folder ~{}", name));
  return user->home;
}

void add_written(Shell& shell, const Word& word, const Part& part, Place place, Pieces& pieces) {
  const auto kind = place == Place::operand ? Piece::Kind::expanded : Piece::Kind::written;
  const std::string_view text = part.text;
  std::size_t done = 0;
  for (auto at = text.find('~'); at != text.npos; at = text.find('~', at + 1)) {
    // Bash treats any argument of the form name=value as an assignment here.
    const auto equals = word.source.find('=');
    const bool named = place == Place::argument && equals != text.npos &&
                       is_name(std::string_view(word.source).substr(0, equals));
    const bool starts = &part == &word.parts.front() && (at == 0 || (named && at == equals + 1));
    if (!starts && !((named || place == Place::assignment) && at > 0 && text[at - 1] == ':')) {
      continue;
    }
    const auto end = std::min(text.find_first_of("/:", at), text.size());
    if (end == text.size() && &part != &word.parts.back()) break;
    if (auto folder = tilde_folder(shell, text.substr(at + 1, end - at - 1))) {
      pieces.push_back({kind, std::string(text.substr(done, at - done))});
      take_in_hand(shell, folder->size());
      pieces.push_back({Piece::Kind::quoted, std::move(*folder)});
      done = end;
    }
  }
  pieces.push_back({kind, std::string(text.substr(done))});
}

std::string joined(Shell& shell, Pieces& pieces, std::string_view special) {
  if (pieces.size() == 1 && special.empty()) return std::move(pieces[0].text);
  std::string text;
  for (const auto& piece : pieces) {
    limit_string(shell, text.size() + piece.text.size());
    if (piece.unsure) shell.process->not_modelled("joining an edited list while IFS is changed");
    if (piece.kind != Piece::Kind::quoted || special.empty()) {
      text += piece.text;
      continue;
    }
    for (const char c : piece.text) {
      if (among(c, special)) text += '\\';
      text += c;
    }
  }
  charge(shell, text.size());
  return text;
}

void add_field(Shell& shell, Fields& fields, Field field) {
  fields.push_back(std::move(field));
  take_in_hand(shell, 2 * sizeof field + fields.back().pattern.size());
  if (fields.size() % 16 == 0) shell.process->step();
  limit_words(shell, fields.size());
}

// Splits pieces at the characters of IFS.
class Splitter {
 public:
  Splitter(Shell& shell, Fields& fields) : shell_(shell), fields_(fields) {}

  void split(Pieces& pieces) {
    for (auto& piece : pieces) {
      if (piece.kind == Piece::Kind::quoted_gap) {
        finish();
      } else if (piece.kind == Piece::Kind::expanded_gap) {
        const auto separators = field_separators(shell_);
        separate(separators.empty() ? ' ' : separators[0]);
      } else if (piece.kind == Piece::Kind::expanded) {
        split_expanded(piece.text);
      } else if (piece.kind == Piece::Kind::quoted || !piece.text.empty()) {
        field_.push_back(std::move(piece));
      }
    }
    if (!field_.empty()) finish();
  }

 private:
  void split_expanded(std::string_view text) {
    charge(shell_, text.size(), 16);
    const auto separators = field_separators(shell_);
    shell_.process->count_work(text.size() * (separators.size() / 32));
    for (std::size_t at = 0; at < text.size();) {
      const auto end = std::min(text.find_first_of(separators, at), text.size());
      if (end > at)
        field_.push_back({Piece::Kind::written, std::string(text.substr(at, end - at))});
      if (end < text.size()) separate(text[end]);
      at = end + 1;
    }
  }

  // White space round another separator is part of it.
  void separate(char separator) {
    const bool space = among(separator, " \t\n");
    const bool ends_field = !field_.empty() || (!space && !after_space_);
    if (ends_field) finish();
    if (ends_field || !space) after_space_ = space;
  }

  void finish() {
    const bool wild = std::any_of(field_.begin(), field_.end(), [](const Piece& piece) {
      return piece.kind != Piece::Kind::quoted &&
             piece.text.find_first_of("*?[") != piece.text.npos;
    });
    auto pattern = wild && !shell_.on("noglob") ? joined(shell_, field_, pattern_characters) : "";
    add_field(shell_, fields_, {joined(shell_, field_, ""), std::move(pattern)});
    field_.clear();
    after_space_ = false;
  }

  Shell& shell_;
  Fields& fields_;
  Pieces field_;
  bool after_space_ = false;
};

// Text that is parsed only when it is used.
Word parse_late(Shell& shell, const std::string& text, Word (Parser::*read)()) {
  charge(shell, text.size());
  try {
    Parser parser(text, shell.line);
    auto word = (parser.*read)();
    take_in_hand(shell, text.size() + parser.size());
    return word;
  } catch (const ParseError& error) {
    shell.process->not_modelled("shell text with " + error.message);
  }
}

Task<> expand_unbraced(Shell& shell, const Word& word, Fields& fields) {
  Pieces pieces;
  co_await expand_into(shell, word, Place::argument, pieces);
  Splitter(shell, fields).split(pieces);
}

}  // namespace

std::string field_separators(Shell& shell) {
  return text_of(shell, "IFS", " \t\n");
}

bool add_if_plain(Shell& shell, const Word& word, Fields& fields) {
  if (word.source.empty() || !std::ranges::all_of(word.source, is_ordinary)) return false;
  charge(shell, word.source.size());
  add_field(shell, fields, {word.source, ""});
  return true;
}

Task<> expand_into(Shell& shell, const Word& word, Place place, Pieces& pieces) {
  for (const auto& part : word.parts) {
    Piece piece{part.quoted ? Piece::Kind::quoted : Piece::Kind::expanded, ""};
    if (part.kind == Part::Kind::bad_substitution) {
      throw ShellError{part.text + ": bad substitution"};
    }
    if (part.kind == Part::Kind::parameter) {
      co_await expand_parameter(shell, *part.parameter, part.quoted, pieces);
      continue;
    }
    if (part.kind == Part::Kind::text) {
      charge(shell, part.text.size());
      take_in_hand(shell, part.text.size());
      if (!part.quoted) {
        add_written(shell, word, part, place, pieces);
        continue;
      }
      piece.text = part.text;
    } else if (part.kind == Part::Kind::arithmetic) {
      const auto expression = co_await expand_text(shell, *part.expression);
      piece.text = std::to_string(evaluate(shell, expression));
    } else if (part.kind == Part::Kind::command || part.kind == Part::Kind::backquoted) {
      piece.text = co_await substitute_command(shell, part);
    } else {
      piece = {Piece::Kind::quoted, substitute_process(shell, part)};
    }
    pieces.push_back(std::move(piece));
  }
}

Task<> expand_fields(Shell& shell, const Word& word, Fields& fields) {
  if (word.braces.empty() || !shell.on("braceexpand")) {
    co_await expand_unbraced(shell, word, fields);
    co_return;
  }
  for (const auto& part : word.parts) {
    // Bash's brace expansion takes the inner quotes of "${a:-"b"}" for closing ones.
    if (part.quoted && part.parameter && !part.parameter->operands.empty() &&
        among('"', part.parameter->operands[0].source)) {
      shell.process->not_modelled("braces beside nested quotes");
    }
  }
  for (const auto& source : expand_braces(shell, word)) {
    const Word each = parse_late(shell, source, &Parser::word);
    co_await expand_unbraced(shell, each, fields);
  }
}

void expand_paths(Shell& shell, Fields& fields, Words& words) {
  if (words.empty()) words.reserve(fields.size());
  for (auto& [text, pattern] : std::exchange(fields, {})) {
    const bool wild = !pattern.empty() && !Pattern(shell, pattern).is_literal();
    const auto paths = wild ? matching_paths(shell, pattern) : Words{};
    if (wild && paths.empty() && shell.on("failglob")) throw ShellError{"no match: " + text};
    if (paths.empty() && !(wild && shell.on("nullglob"))) words.push_back(std::move(text));
    take_in_hand(shell, size_of(paths));
    words.insert(words.end(), paths.begin(), paths.end());
    limit_words(shell, words.size());
  }
}

void limit_words(Shell& shell, std::size_t count) {
  if (count > most_words) shell.process->over_limit(fmt::format("more than {} words", most_words));
}

Task<std::string> expand_text(Shell& shell, const Word& word, Place place) {
  Pieces pieces;
  co_await expand_into(shell, word, place, pieces);
  co_return joined(shell, pieces, "");
}

Task<std::string> expand_pattern(Shell& shell, const Word& word, std::string_view special) {
  Pieces pieces;
  co_await expand_into(shell, word, Place::operand, pieces);
  co_return joined(shell, pieces, special);
}

Task<std::string> expand_document(Shell& shell, const std::string& text) {
  const Word word = parse_late(shell, text, &Parser::document);
  co_return co_await expand_text(shell, word);
}

Task<std::vector<Initial>> expand_elements(Shell& shell, const std::vector<Word>& elements) {
  std::vector<Initial> values;
  for (const auto& element : elements) {
    if (element.assignment) {
      Initial keyed;
      keyed.subscript = co_await expand_text(shell, *element.assignment->subscript);
      keyed.value = co_await expand_text(shell, element.assignment->value, Place::assignment);
      keyed.appends = element.assignment->appends;
      values.push_back(std::move(keyed));
    } else {
      Fields fields;
      Words words;
      co_await expand_fields(shell, element, fields);
      expand_paths(shell, fields, words);
      for (auto& word : words) values.push_back({std::nullopt, std::move(word)});
      limit_words(shell, values.size());
    }
  }
  co_return values;
}

}  // namespace misfire::guest::shell
