// Reads shell text into trees, one command line at a time, since each runs before the next is read.
#pragma once

#include <set>
#include <string_view>
#include <utility>

#include "fakes/guest/shell/syntax.hpp"

namespace misfire::guest::shell {

constexpr int deepest_syntax = 100;
constexpr std::size_t largest_syntax = std::size_t{128} << 20;

struct ParseError {
  enum class Kind { syntax, incomplete, not_modelled };
  Kind kind = Kind::syntax;
  std::string message;
  int line = 0;
  // For `syntax`, the line to show. For `incomplete`, text without which more input cannot help.
  std::string detail;
};

bool is_reserved_word(std::string_view text);

// Every method throws ParseError. The text must outlive the parser.
class Parser {
 public:
  // With `more_may_come`, a command that the text does not finish is `incomplete`.
  explicit Parser(std::string_view text, int first_line = 1, bool more_may_come = false)
      : text_(text), line_(first_line), more_may_come_(more_may_come) {}

  // Null at the end of the text.
  Tree next_line();
  // Whether only blanks and comments are left.
  bool finished();
  // The whole text as one word, or as the body of a here-document.
  Word word();
  Word document();
  // About how much memory the latest line takes, or the word.
  std::size_t size() const { return size_; }
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  using Kind = Node::Kind;
  using Draft = std::shared_ptr<Node>;
  struct AwaitedDocument {
    std::string delimiter;
    bool strips_tabs = false;
    bool expands = false;
    std::shared_ptr<std::string> text;
  };
  class Deeper {
   public:
    explicit Deeper(Parser& parser);
    Deeper(const Deeper&) = delete;
    ~Deeper() { --parser_.depth_; }

   private:
    Parser& parser_;
  };

  // parse_tokens.cpp
  bool at_end() const { return at_ >= text_.size(); }
  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  bool looking_at(std::string_view text) const { return text_.substr(at_).starts_with(text); }
  bool in_document() const { return is_document_ && substitutions_ == 0; }
  bool take(std::string_view text);
  bool skip_continuation();
  void skip_blanks();
  void skip_lines();
  bool take_newline();
  bool at_word();
  std::string_view peek_token();
  bool take_token(std::string_view token);
  void expect(std::string_view token);
  void read_document(const AwaitedDocument& document);
  int line();
  void grow(std::size_t bytes);
  [[noreturn]] void unexpected();
  [[noreturn]] void unclosed(char closer);
  [[noreturn]] void refuse(std::string what);

  // parse_commands.cpp
  Draft start(Kind kind);
  Tree list(bool one_line);
  Tree body();
  Tree and_or();
  Draft pipeline();
  Draft command();
  Draft compound();
  Draft simple();
  Draft function(std::string name);
  Draft if_clause();
  Draft for_loop();
  Draft case_clause();
  Tree test_list(Kind kind);
  Tree test();
  bool redirection(Node& node);

  // parse_words.cpp
  Word required_word();
  Word command_word(bool may_assign);
  std::shared_ptr<Assignment> assignment_start(bool named);
  std::vector<Word> array_elements();
  Word regular_expression();
  void unquoted_part(Word& word);
  void quoted_part(Word& word, std::string_view escapable);
  void double_quotes(Word& word);
  void dollar(Word& word, bool quoted);
  void backquotes(Word& word, bool quoted, bool in_double_quotes);
  Tree substitution();
  Part braced_parameter(bool quoted);
  std::string parameter_name(bool braced);
  bool parameter_operation(Parameter& parameter, bool quoted);
  Word operand(std::string_view ends, bool quoted);
  Word subscript();
  Word expression(std::string_view ends);
  std::optional<Word> double_parentheses();

  std::string_view text_;
  std::size_t at_ = 0;
  int line_;
  std::size_t lines_counted_to_ = 0;
  bool more_may_come_;
  int depth_ = 0;
  std::size_t size_ = 0;
  int substitutions_ = 0;
  bool is_document_ = false;
  std::vector<AwaitedDocument> documents_;
  // Each (( is tried as arithmetic once, or nested ones would take exponential time.
  std::set<std::size_t> not_arithmetic_;
  std::vector<std::string> warnings_;
};

}  // namespace misfire::guest::shell
