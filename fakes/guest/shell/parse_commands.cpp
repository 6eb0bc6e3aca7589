// The grammar of commands.
#include "fakes/guest/shell/characters.hpp"
#include "fakes/guest/shell/parser.hpp"

namespace misfire::guest::shell {
namespace {

bool ends_list(std::string_view token) {
  return among(
      token, {"", ")", "}", ";;", ";&", ";;&", "do", "done", "elif", "else", "esac", "fi", "then"});
}

// A here-document's delimiter loses its quotes, and nothing in it is expanded.
std::string without_quotes(std::string_view source) {
  std::string out;
  char quote = 0;
  for (std::size_t at = 0; at < source.size(); ++at) {
    const char c = source[at];
    if (quote != 0 ? c == quote : among(c, "'\"")) {
      quote = quote != 0 ? '\0' : c;
    } else {
      out += c == '\\' && quote == 0 && at + 1 < source.size() ? source[++at] : c;
    }
  }
  return out;
}

}  // namespace

Tree Parser::next_line() {
  if (finished()) return nullptr;
  size_ = 0;
  const auto begin = at_;
  const auto commands = std::const_pointer_cast<Node>(list(true));
  if (!take_newline() && !at_end()) unexpected();
  commands->size = size_ + at_ - begin;
  return commands;
}

Parser::Draft Parser::start(Kind kind) {
  grow(sizeof(Node));
  auto node = std::make_shared<Node>();
  node->kind = kind;
  node->line = line();
  return node;
}

Tree Parser::list(bool one_line) {
  auto node = start(Kind::list);
  for (;;) {
    if (!one_line) skip_lines();
    if (ends_list(peek_token()) || peek() == '\n') break;
    const auto begin = at_;
    node->children.push_back(and_or());
    const auto source = text_.substr(begin, at_ - begin);
    if (take_token("&")) {
      // Bash loses the ! there.
      if (node->children.back()->kind == Kind::negation) refuse("! before a background job");
      auto job = start(Kind::background);
      job->text = source.substr(0, source.find_last_not_of(" \t") + 1);
      grow(source.size());
      job->children.push_back(node->children.back());
      node->children.back() = job;
    } else if (!take_token(";") && peek() != '\n') {
      break;
    }
  }
  return node->children.size() == 1 ? node->children[0] : node;
}

Tree Parser::body() {
  auto node = list(false);
  if (node->kind == Kind::list && node->children.empty()) unexpected();
  return node;
}

Tree Parser::and_or() {
  Tree first = pipeline();
  if (!among(peek_token(), {"&&", "||"})) return first;
  auto node = start(Kind::and_or);
  node->children.push_back(first);
  while (take_token("&&") || take_token("||")) {
    node->text += text_[at_ - 1];
    skip_lines();
    node->children.push_back(pipeline());
  }
  return node;
}

Parser::Draft Parser::pipeline() {
  if (const auto token = peek_token(); token == "!" || token == "time") {
    const Deeper deeper(*this);
    take(token);
    auto node = start(token == "!" ? Kind::negation : Kind::timed);
    if (token == "time" && take_token("-p")) node->text = "-p";
    const bool alone = among(peek_token(), {"", ";", "\n"});
    const Draft child = alone ? start(Kind::list) : pipeline();
    child->negated = token == "!";
    node->children.push_back(child);
    return node;
  }
  Draft stage = command();
  if (!among(peek_token(), {"|", "|&"})) return stage;
  auto node = start(Kind::pipeline);
  node->children.push_back(stage);
  while (take_token("|") || take_token("|&")) {
    if (text_[at_ - 1] == '&') {
      stage->redirections.push_back({">&", 2, "", Parser("1").word(), nullptr, false});
    }
    skip_lines();
    node->children.push_back(stage = command());
  }
  return node;
}

Parser::Draft Parser::command() {
  const Deeper deeper(*this);
  if (auto node = compound()) return node;
  if (take_token("function")) {
    auto name = required_word().source;
    const auto after_name = at_;
    if (!take_token("(") || !take_token(")")) at_ = after_name;
    return function(std::move(name));
  }
  const auto token = peek_token();
  if (token == "select" || token == "coproc") refuse(std::string(token));
  if (is_reserved_word(token) && token != "time") unexpected();
  return simple();
}

// Returns null if no compound command starts here.
Parser::Draft Parser::compound() {
  const auto token = peek_token();
  if (!among(token, {"(", "{", "if", "while", "until", "for", "case", "[["})) return nullptr;
  auto node = start(Kind::group);
  if (auto expression = double_parentheses()) {
    node->kind = Kind::arithmetic;
    node->words.push_back(std::move(*expression));
  } else if (take("(") || take("{")) {
    if (token == "(") node->kind = Kind::subshell;
    node->children.push_back(body());
    expect(token == "(" ? ")" : "}");
  } else if (take("while") || take("until")) {
    node->kind = token == "while" ? Kind::while_loop : Kind::until_loop;
    node->children.push_back(body());
    expect("do");
    node->children.push_back(body());
    expect("done");
  } else if (take("[[")) {
    node->kind = Kind::conditional;
    node->children.push_back(test_list(Kind::test_any));
    expect("]]");
  } else {
    take(token);
    node = token == "if" ? if_clause() : token == "for" ? for_loop() : case_clause();
  }
  while (redirection(*node)) {
  }
  return node;
}

Parser::Draft Parser::simple() {
  auto node = start(Kind::simple);
  bool declares = false;
  for (;;) {
    if (redirection(*node)) continue;
    if (!at_word()) break;
    Word next = command_word(node->words.empty() || declares);
    if (node->words.empty()) {
      declares = among(next.source, {"declare", "export", "local", "readonly", "typeset"});
    }
    (node->words.empty() && next.assignment ? node->assignments : node->words)
        .push_back(std::move(next));
  }
  const auto others = node->assignments.size() + node->redirections.size();
  if (node->words.size() == 1 && others == 0 && take_token("(")) {
    expect(")");
    return function(node->words[0].source);
  }
  if (node->words.empty() && others == 0) unexpected();
  if (peek() == '(' && !node->words.empty() && among(node->words[0].source, {"eval", "let"})) {
    refuse("an unquoted ( after " + node->words[0].source);
  }
  return node;
}

Parser::Draft Parser::function(std::string name) {
  auto node = start(Kind::function);
  node->text = std::move(name);
  skip_lines();
  const auto begin = at_;
  node->children.push_back(compound());
  if (!node->children[0]) unexpected();
  node->words.emplace_back().source = text_.substr(begin, at_ - begin);
  grow(at_ - begin);
  return node;
}

Parser::Draft Parser::if_clause() {
  auto node = start(Kind::if_clause);
  do {
    node->children.push_back(body());
    expect("then");
    node->children.push_back(body());
  } while (take_token("elif"));
  if (take_token("else")) node->children.push_back(body());
  expect("fi");
  return node;
}

Parser::Draft Parser::for_loop() {
  auto node = start(Kind::for_loop);
  skip_blanks();
  if (take("((")) {
    node->kind = Kind::counted_loop;
    for (const std::string_view end : {";", ";", "))"}) {
      node->words.push_back(expression(";)"));
      if (!take(end)) unexpected();
    }
  } else {
    node->text = required_word().source;
    skip_lines();
    if (take_token("in")) {
      while (at_word()) node->words.push_back(command_word(false));
    } else {
      node->words.push_back(Parser("\"$@\"").word());
    }
  }
  take_token(";");
  skip_lines();
  const bool braces = take_token("{");
  if (!braces) expect("do");
  node->children.push_back(body());
  expect(braces ? "}" : "done");
  return node;
}

Parser::Draft Parser::case_clause() {
  auto node = start(Kind::case_clause);
  node->words.push_back(required_word());
  skip_lines();
  expect("in");
  for (skip_lines(); peek_token() != "esac"; skip_lines()) {
    auto item = start(Kind::case_item);
    node->children.push_back(item);
    take_token("(");
    do {
      item->words.push_back(required_word());
    } while (take_token("|"));
    expect(")");
    item->children.push_back(list(false));
    item->text = ";;";
    if (!among(peek_token(), {";;", ";&", ";;&"})) break;
    take(item->text = peek_token());
  }
  expect("esac");
  return node;
}

Tree Parser::test_list(Kind kind) {
  auto node = start(kind);
  do {
    node->children.push_back(kind == Kind::test_any ? test_list(Kind::test_all) : test());
  } while (take_token(kind == Kind::test_any ? "||" : "&&"));
  return node->children.size() == 1 ? node->children[0] : node;
}

Tree Parser::test() {
  const Deeper deeper(*this);
  skip_lines();
  auto node = start(Kind::test_operation);
  const auto operand = [&] {
    if (peek_token() == "]]") refuse("[[ ]] with an operand missing");
    node->words.push_back(required_word());
  };
  const auto first = peek_token();
  if (take_token("!")) {
    node->kind = Kind::test_negation;
    node->children.push_back(test());
    return node;
  }
  if (take_token("(")) {
    node->kind = Kind::test_all;
    node->children.push_back(test_list(Kind::test_any));
    expect(")");
  } else if (first.size() == 2 && first[0] == '-' &&
             among(first[1], "abcdefghknoprstuvwxzGLNORS")) {
    take(node->text = first);
    operand();
  } else {
    operand();
    node->text = peek_token();
    if (among(node->text, {"]]", "&&", "||", ")"})) {
      node->text = "-n";
    } else if (take_token("=~")) {
      node->words.push_back(regular_expression());
    } else if (among(node->text, {"=", "==", "!=", "<", ">", "-eq", "-ne", "-lt", "-le", "-gt",
                                  "-ge", "-nt", "-ot", "-ef"})) {
      take(node->text);
      operand();
    } else if (at_end()) {
      unexpected();
    } else {
      refuse("[[ ]] with the operator " + node->text);
    }
  }
  skip_lines();
  return node;
}

bool Parser::redirection(Node& node) {
  const auto token = peek_token();
  const auto begin = at_;
  Redirection made;
  const bool numbered = is_number(token) && token.size() < 10;
  const bool named =
      token.starts_with('{') && token.ends_with('}') && is_name(token.substr(1, token.size() - 2));
  if ((numbered || named) && among(peek(token.size()), "<>")) at_ += token.size();
  const auto operation = at_ == begin ? token : peek_token();
  if (!among(operation,
             {"<", ">", ">>", ">|", "<>", "<&", ">&", "&>", "&>>", "<<", "<<-", "<<<"})) {
    at_ = begin;
    return false;
  }
  take(made.operation = operation);
  made.descriptor = numbered ? std::stoi(std::string(token)) : operation[0] == '<' ? 0 : 1;
  if (named) made.variable = token.substr(1, token.size() - 2);
  made.target = required_word();
  if (operation == "<<" || operation == "<<-") {
    made.document = std::make_shared<std::string>();
    made.expands = made.target.source.find_first_of("'\"\\") == std::string::npos;
    documents_.push_back(
        {without_quotes(made.target.source), operation == "<<-", made.expands, made.document});
  }
  node.redirections.push_back(std::move(made));
  return true;
}

}  // namespace misfire::guest::shell
