// The parser's smallest steps: blanks, operators, line ends, here-documents and errors.
#include "fakes/guest/shell/characters.hpp"
#include "fakes/guest/shell/parser.hpp"

namespace misfire::guest::shell {

bool is_reserved_word(std::string_view text) {
  return among(text, {"!",    "[[",    "]]",    "{",      "}",      "case",    "do", "done",
                      "elif", "else",  "esac",  "fi",     "for",    "if",      "in", "then",
                      "time", "until", "while", "select", "coproc", "function"});
}

Parser::Deeper::Deeper(Parser& parser) : parser_(parser) {
  if (parser.depth_ == deepest_syntax) {
    parser.refuse("syntax nested more than " + std::to_string(deepest_syntax) + " deep");
  }
  ++parser.depth_;
}

void Parser::grow(std::size_t bytes) {
  if ((size_ += bytes) <= largest_syntax) return;
  refuse("a command whose syntax is over the limit of " + std::to_string(largest_syntax >> 20) +
         " MiB");
}

bool Parser::take(std::string_view text) {
  if (!looking_at(text)) return false;
  at_ += text.size();
  return true;
}

bool Parser::skip_continuation() {
  if (peek() != '\\' || !take("\\\n")) return false;
  if (at_end() && more_may_come_) unexpected();
  if (at_ > 2 && among(text_[at_ - 3], "&|<>;$") && among(peek(), "&|<>;")) {
    refuse("a line that ends within an operator");
  }
  return true;
}

void Parser::skip_blanks() {
  do {
    while (peek() == ' ' || peek() == '\t') ++at_;
  } while (skip_continuation());
  if (peek() == '#') at_ = std::min(text_.find('\n', at_), text_.size());
}

bool Parser::take_newline() {
  skip_blanks();
  const bool taken = take("\n");
  if (taken || at_end()) {
    for (const auto& document : std::exchange(documents_, {})) read_document(document);
  }
  return taken;
}

void Parser::skip_lines() {
  while (take_newline()) {
  }
}

bool Parser::finished() {
  skip_lines();
  return at_end();
}

bool Parser::at_word() {
  skip_blanks();
  return !at_end() && (!is_operator(peek()) || looking_at("<(") || looking_at(">("));
}

// An operator, or the text up to the next one. That is enough to tell a reserved word.
std::string_view Parser::peek_token() {
  skip_blanks();
  const auto rest = text_.substr(at_);
  if (!is_operator(peek())) {
    std::size_t length = 0;
    while (length < rest.size() && !ends_word(rest[length])) ++length;
    const auto token = rest.substr(0, length);
    const bool continued =
        token.ends_with('\\') && among(rest.substr(token.size(), 2), {"\n ", "\n\t", "\n\n"});
    return token.substr(0, token.size() - (continued ? 1 : 0));
  }
  for (const std::string_view known : {";;&", "&>>", "<<<", "<<-", ";;", ";&", "&&", "&>", "||",
                                       "|&", "<<", "<&", "<>", ">>", ">&", ">|", "<(", ">("}) {
    if (rest.starts_with(known)) return known;
  }
  return rest.substr(0, 1);
}

bool Parser::take_token(std::string_view token) {
  skip_blanks();
  return looking_at(token) && peek_token() == token && take(token);
}

void Parser::expect(std::string_view token) {
  if (!take_token(token)) unexpected();
}

void Parser::read_document(const AwaitedDocument& document) {
  const int first_line = line() - 1;
  std::string row;
  while (!at_end()) {
    const auto end = std::min(text_.find('\n', at_), text_.size());
    auto piece = text_.substr(at_, end - at_);
    at_ = std::min(end + 1, text_.size());
    while (document.strips_tabs && row.empty() && piece.starts_with('\t')) piece.remove_prefix(1);
    row += piece;
    const auto backslashes = piece.size() - (piece.find_last_not_of('\\') + 1);
    if (document.expands && backslashes % 2 == 1 && !at_end()) {
      row.pop_back();
      continue;
    }
    if (row == document.delimiter) return;
    if (substitutions_ > 0 && row.starts_with(document.delimiter + ")")) {
      refuse("a here-document whose last line goes on with )");
    }
    *document.text += std::exchange(row, {}) + '\n';
  }
  if (more_may_come_) throw ParseError{ParseError::Kind::incomplete, "", 0, document.delimiter};
  warnings_.push_back("warning: here-document at line " + std::to_string(first_line) +
                      " delimited by end-of-file (wanted `" + document.delimiter + "')");
}

int Parser::line() {
  const auto [from, to] = std::minmax(lines_counted_to_, at_);
  const auto lines = static_cast<int>(std::count(text_.begin() + from, text_.begin() + to, '\n'));
  line_ += at_ < lines_counted_to_ ? -lines : lines;
  lines_counted_to_ = at_;
  return line_;
}

void Parser::unexpected() {
  if (at_end() && more_may_come_) throw ParseError{ParseError::Kind::incomplete, "", 0, ""};
  const auto token = peek_token();
  if (at_end() && substitutions_ > 0) unclosed(')');
  if (at_end()) {
    throw ParseError{ParseError::Kind::syntax, "syntax error: unexpected end of file",
                     line() + (text_.ends_with('\n') ? 0 : 1), ""};
  }
  const auto begin = at_ == 0 ? 0 : text_.rfind('\n', at_ - 1) + 1;
  throw ParseError{
      ParseError::Kind::syntax,
      "syntax error near unexpected token `" + std::string(token == "\n" ? "newline" : token) + "'",
      line(), std::string(text_.substr(begin, text_.find('\n', at_) - begin))};
}

void Parser::unclosed(char closer) {
  if (more_may_come_) throw ParseError{ParseError::Kind::incomplete, "", 0, {closer}};
  throw ParseError{ParseError::Kind::syntax,
                   std::string("unexpected EOF while looking for matching `") + closer + "'",
                   line() - (at_end() && text_.ends_with('\n') ? 1 : 0), ""};
}

void Parser::refuse(std::string what) {
  throw ParseError{ParseError::Kind::not_modelled, std::move(what), line(), ""};
}

}  // namespace misfire::guest::shell
