// The grammar of words: quotes, and everything that starts with $.
#include "fakes/guest/shell/characters.hpp"
#include "fakes/guest/shell/parser.hpp"

namespace misfire::guest::shell {
namespace {

void add_text(Word& word, std::string_view text, bool quoted) {
  if (word.parts.empty() || word.parts.back().kind != Part::Kind::text ||
      word.parts.back().quoted != quoted) {
    word.parts.push_back({.quoted = quoted});
  }
  word.parts.back().text += text;
}

bool is_a_list(const Part& part) {
  const auto* inner = part.parameter.get();
  return inner && (inner->name == "@" || (inner->subscript && inner->subscript->source == "@"));
}

// Bash expands the braces in "${a:-"{b,c}"}". In a here-document it splits ${a:-$@ }, and cannot
// find the end of the arithmetic in ${a/b/$((1))}.
bool is_misread(const Word& operand, std::string_view operation, bool in_document) {
  return std::any_of(operand.parts.begin(), operand.parts.end(), [&](const Part& part) {
    if (!in_document) {
      return among('{', part.text) && among('"', operand.source) && among(',', operand.source);
    }
    return is_a_list(part) || (part.kind == Part::Kind::arithmetic && operation[0] == '/');
  });
}

}  // namespace

Word Parser::word() {
  Word made;
  while (!at_end()) unquoted_part(made);
  made.source = text_;
  return made;
}

Word Parser::document() {
  is_document_ = true;
  Word made;
  while (!at_end()) quoted_part(made, "$`\\");
  // Beside another list, bash splits the words of $*.
  if (text_.find("$*") != text_.npos &&
      std::count_if(made.parts.begin(), made.parts.end(), is_a_list) > 1)
    refuse("$* beside another list in a here-document");
  return made;
}

Word Parser::required_word() {
  if (!at_word()) unexpected();
  return command_word(false);
}

Word Parser::command_word(bool may_assign) {
  Word made;
  const auto begin = at_;
  const auto assignment = may_assign ? assignment_start(true) : nullptr;
  if (assignment && peek() == '(') assignment->elements = array_elements();
  while (!at_end()) {
    const char c = peek();
    if (ends_word(c) && !(among(c, "<>") && peek(1) == '(')) break;
    if (peek(1) == '(' && among(c, "?*+@!")) refuse("an extended pattern such as @(a|b)");
    if (assignment && assignment->elements) refuse("text straight after an array");
    if (is_ordinary(c)) {
      const auto first = at_;
      while (is_ordinary(peek())) ++at_;
      add_text(assignment ? assignment->value : made, text_.substr(first, at_ - first), false);
      continue;
    }
    if (among(c, "{,}") && !assignment) made.braces.push_back(at_ - begin);
    unquoted_part(assignment ? assignment->value : made);
  }
  made.source = text_.substr(begin, at_ - begin);
  grow(sizeof(Word) + sizeof(Part) + made.source.size() + made.braces.size() * sizeof at_ +
       (assignment ? sizeof(Assignment) : 0));
  made.assignment = assignment;
  return made;
}

// Reads up to the = of an assignment. Null, with nothing read, if none starts here.
std::shared_ptr<Assignment> Parser::assignment_start(bool named) {
  if (named ? !starts_name(peek()) : peek() != '[') return nullptr;
  const auto begin = at_;
  while (continues_name(peek())) ++at_;
  const auto name = text_.substr(begin, at_ - begin);
  // Decided by a plain scan, since parsing twice would take exponential time when nested.
  std::size_t length = 0;
  for (int open = 0; (open > 0 || (length == 0 && peek() == '[')) && peek(length) != 0; ++length) {
    open += peek(length) == '[' ? 1 : peek(length) == ']' ? -1 : 0;
    if (length > 4096) refuse("a subscript of more than 4096 bytes");
  }
  if (peek(length + (peek(length) == '+' ? 1 : 0)) != '=') {
    at_ = begin;
    return nullptr;
  }
  auto assignment = std::make_shared<Assignment>();
  assignment->name = name;
  if (length > 0) assignment->subscript = subscript();
  assignment->appends = take("+");
  if (!take("=")) refuse("a quoted bracket in a subscript");
  return assignment;
}

std::vector<Word> Parser::array_elements() {
  std::vector<Word> elements;
  take("(");
  for (skip_lines(); !take(")"); skip_lines()) {
    if (at_end()) unclosed(')');
    if (auto keyed = assignment_start(false)) {
      if (!among(peek(), " \t\n)")) keyed->value = required_word();
      elements.emplace_back().assignment = keyed;
    } else {
      elements.push_back(required_word());
    }
  }
  return elements;
}

Word Parser::regular_expression() {
  Word made;
  if (peek_token() == "]]") refuse("[[ ]] with an operand missing");
  for (int open = 0; !at_end() && (open > 0 || !among(peek(), " \t\n;&)<>"));) {
    open += peek() == '(' ? 1 : peek() == ')' ? -1 : 0;
    unquoted_part(made);
  }
  if (made.parts.empty()) unexpected();
  return made;
}

void Parser::unquoted_part(Word& word) {
  const char c = peek();
  if (skip_continuation()) return;
  if (among(c, "\\'\"<>")) grow(2 * sizeof(Part));
  if (c == '\\' && at_ + 1 < text_.size()) {
    add_text(word, text_.substr(at_ + 1, 1), true);
    at_ += 2;
  } else if (c == '\'') {
    const auto end = text_.find('\'', at_ + 1);
    if (end == std::string_view::npos) unclosed('\'');
    add_text(word, text_.substr(at_ + 1, end - at_ - 1), true);
    at_ = end + 1;
  } else if (c == '$' && take("$'")) {
    const auto begin = at_;
    while (peek() != '\'') {
      if (at_end()) unclosed('\'');
      at_ = std::min(at_ + (peek() == '\\' ? 2 : 1), text_.size());
    }
    const auto decoded = decode_escapes(text_.substr(begin, at_++ - begin));
    if (!decoded) refuse("\\u for a character beyond ASCII");
    add_text(word, *decoded, true);
  } else if (c == '"' || (c == '$' && peek(1) == '"')) {
    take("$");
    double_quotes(word);
  } else if (c == '$') {
    dollar(word, false);
  } else if (c == '`') {
    backquotes(word, false, false);
  } else if ((c == '<' || c == '>') && peek(1) == '(') {
    at_ += 2;
    const auto kind = c == '<' ? Part::Kind::process_output : Part::Kind::process_input;
    word.parts.push_back({.kind = kind, .commands = substitution()});
  } else {
    add_text(word, text_.substr(at_++, 1), false);
  }
}

void Parser::quoted_part(Word& word, std::string_view escapable) {
  if (skip_continuation()) return;
  if (peek() == '$') return dollar(word, true);
  if (peek() == '`') return backquotes(word, true, among('"', escapable));
  if (peek() == '\\' && among(peek(1), escapable)) ++at_;
  add_text(word, text_.substr(at_++, 1), true);
}

void Parser::double_quotes(Word& word) {
  take("\"");
  if (peek() == '"') add_text(word, "", true);
  while (!take("\"")) {
    if (at_end()) unclosed('"');
    quoted_part(word, "$`\\\"");
  }
}

void Parser::dollar(Word& word, bool quoted) {
  const Deeper deeper(*this);
  grow(2 * sizeof(Part) + sizeof(Parameter));
  take("$");
  Part part;
  auto arithmetic = double_parentheses();
  if (!arithmetic && take("[")) {
    arithmetic = expression("]");
    if (!take("]")) unexpected();
  }
  if (arithmetic) {
    part.kind = Part::Kind::arithmetic;
    part.expression = std::make_shared<Word>(std::move(*arithmetic));
  } else if (take("(")) {
    part = {.kind = Part::Kind::command, .commands = substitution()};
  } else if (take("{")) {
    part = braced_parameter(quoted);
  } else if (auto name = parameter_name(false); !name.empty()) {
    auto parameter = std::make_shared<Parameter>();
    parameter->name = std::move(name);
    part = {.kind = Part::Kind::parameter, .parameter = parameter};
  } else {
    return add_text(word, "$", quoted);
  }
  part.quoted = quoted;
  word.parts.push_back(std::move(part));
}

void Parser::backquotes(Word& word, bool quoted, bool in_double_quotes) {
  grow(2 * sizeof(Part));
  Part part{.kind = Part::Kind::backquoted, .quoted = quoted};
  for (take("`"); !take("`"); part.text += text_[at_++]) {
    if (at_end()) unclosed('`');
    if (peek() == '\\' && among(peek(1), in_double_quotes ? "$`\\\"" : "$`\\")) ++at_;
  }
  word.parts.push_back(std::move(part));
}

// What follows $( or <(, and its closing parenthesis.
Tree Parser::substitution() {
  auto outer = std::exchange(documents_, {});
  ++substitutions_;
  Tree commands = list(false);
  expect(")");
  --substitutions_;
  if (!documents_.empty()) refuse("a here-document that starts in $( ) and ends outside it");
  documents_ = std::move(outer);
  return commands;
}

std::string Parser::parameter_name(bool braced) {
  const auto begin = at_;
  if (starts_name(peek())) {
    while (continues_name(peek())) ++at_;
    if (looking_at("\\\n") && continues_name(peek(2))) refuse("a line that ends within a name");
  } else if (braced && is_digit(peek())) {
    while (is_digit(peek())) ++at_;
  } else if (among(peek(), "@*#?-$!0123456789")) {
    // There, $* is joined by spaces whatever IFS holds.
    if (text_[at_++] == '*' && in_document()) return "@";
  }
  return std::string(text_.substr(begin, at_ - begin));
}

Part Parser::braced_parameter(bool quoted) {
  const auto begin = at_ - 2;
  auto parameter = std::make_shared<Parameter>();
  if (continues_name(peek(1)) || (among(peek(1), "@*#?-$!") && peek(2) == '}')) {
    parameter->length = take("#");
    parameter->indirect = !parameter->length && take("!");
  }
  parameter->name = parameter_name(true);
  if (is_name(parameter->name) && peek() == '[') parameter->subscript = subscript();
  if (!parameter->name.empty() &&
      (peek() == '}' || (!parameter->length && parameter_operation(*parameter, quoted))) &&
      take("}")) {
    const auto& operation = parameter->operation;
    for (const auto& each : parameter->operands) {
      if (quoted && is_misread(each, operation, in_document()))
        refuse("the quoted operand " + each.source);
    }
    if (in_document() && parameter->subscript && parameter->subscript->source == "*" &&
        (parameter->indirect || (!operation.empty() && !among(operation.back(), "-=?+")))) {
      parameter->subscript = Parser("@").word();
    }
    return {.kind = Part::Kind::parameter, .parameter = parameter};
  }
  operand("}", quoted);
  take("}");
  return {.kind = Part::Kind::bad_substitution,
          .text = std::string(text_.substr(begin, at_ - begin))};
}

bool Parser::parameter_operation(Parameter& parameter, bool quoted) {
  auto& operation = parameter.operation;
  for (const std::string_view known :
       {":-", ":=", ":?", ":+", "-", "=",  "?", "+",  "##", "#", "%%", "%", "//",
        "/#", "/%", "/",  "^^", "^", ",,", ",", "~~", "~",  ":", "@",  "*"}) {
    if (operation.empty() && take(known)) operation = known;
  }
  if (operation.empty()) return false;
  if (operation == "*") return parameter.indirect;
  if (operation == ":") {
    if (peek() == '}') return false;
    parameter.operands.push_back(expression(":}"));
    if (take(":")) parameter.operands.push_back(expression("}"));
  } else if (operation[0] == '/') {
    // In ${path////-} the third slash is the pattern.
    const bool slash = operation == "//" && take("/");
    auto& pattern = parameter.operands.emplace_back(operand("/}", false));
    if (slash) pattern.parts.insert(pattern.parts.begin(), Part{.text = "/"});
    take("/");
    parameter.operands.push_back(operand("}", false));
  } else {
    parameter.operands.push_back(operand("}", quoted && among(operation.back(), "-=?+")));
  }
  return true;
}

Word Parser::operand(std::string_view ends, bool quoted) {
  Word made;
  const auto begin = at_;
  // Within double quotes, single quotes stay in the text, and yet they hide a closing brace.
  for (bool hidden = false; hidden || !among(peek(), ends);) {
    if (at_end()) unclosed(hidden ? '\'' : ends.back());
    if (!quoted || (looking_at("$'") && !in_document()) || peek() == '"') {
      unquoted_part(made);
    } else {
      if (peek() == '\'') hidden = !hidden;
      if (looking_at("\\'")) add_text(made, text_.substr(at_++, 1), true);
      quoted_part(made, "$`\\\"}");
    }
  }
  made.source = text_.substr(begin, at_ - begin);
  grow(made.source.size());
  return made;
}

Word Parser::subscript() {
  Word made;
  const auto begin = ++at_;
  for (int open = 0; open > 0 || peek() != ']'; unquoted_part(made)) {
    if (at_end()) unclosed(']');
    open += peek() == '[' ? 1 : peek() == ']' ? -1 : 0;
  }
  made.source = text_.substr(begin, at_++ - begin);
  grow(made.source.size());
  return made;
}

// Arithmetic, up to one of `ends` that is outside all brackets.
Word Parser::expression(std::string_view ends) {
  Word made;
  for (int open = 0; open > 0 || !among(peek(), ends);) {
    if (at_end()) unclosed(ends.back());
    open += among(peek(), "([") ? 1 : among(peek(), ")]") ? -1 : 0;
    if (peek() == '"') {
      double_quotes(made);
    } else {
      quoted_part(made, "$`\\\"");
    }
  }
  return made;
}

// Nothing, with nothing read, if these are two subshells.
std::optional<Word> Parser::double_parentheses() {
  const auto begin = at_;
  if (!looking_at("((") || not_arithmetic_.contains(begin)) return std::nullopt;
  at_ += 2;
  auto made = expression(")");
  if (take("))")) return made;
  not_arithmetic_.insert(at_ = begin);
  return std::nullopt;
}

}  // namespace misfire::guest::shell
