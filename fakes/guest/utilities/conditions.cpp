// test, [ and expr.
#include <algorithm>
#include <span>

#include "fakes/guest/utilities/pattern.hpp"

namespace misfire::guest {
namespace {

bool is_unary_test(std::string_view word) {
  return word.size() == 2 && word[0] == '-' &&
         utilities::is_among(word[1], "abcdefghknprstuwxzGLOS");
}

// Paths such as /dev/stdin and /dev/fd/3 name what the process has open.
Result<FileStatus> status_for_test(Process& process, const std::string& path, Follow follow) {
  if (path.starts_with("/dev/std") || path.starts_with("/dev/fd/")) {
    if (const auto file = process.open(path, OpenMode::read)) return process.status(*file);
  }
  return process.files().status(path, follow);
}

}  // namespace

std::optional<bool> test_unary(Process& process, std::string_view operation,
                               const std::string& operand) {
  if (!is_unary_test(operation)) return std::nullopt;
  const char letter = operation[1];
  if (letter == 'n' || letter == 'z') return operand.empty() == (letter == 'z');
  if (letter == 't') {
    const auto number = parse_integer(operand);
    const auto file = number ? process.descriptor(static_cast<int>(*number)) : nullptr;
    return file && process.is_terminal(file);
  }
  const bool link = letter == 'L' || letter == 'h';
  const auto status = status_for_test(process, operand, link ? Follow::no : Follow::yes);
  if (!status) return false;
  if (link) return status->type == FileType::link;
  const auto may = [&](Access access) { return process.files().access(operand, access) == 0; };
  switch (letter) {
    case 'c':
      return status->type == FileType::device;
    case 'd':
      return status->type == FileType::folder;
    case 'f':
      return status->type == FileType::regular;
    case 'p':
      return status->type == FileType::pipe;
    case 's':
      return status->size > 0;
    case 'r':
      return may(Access::read);
    case 'w':
      return may(Access::write);
    case 'x':
      return may(Access::execute);
    case 'u':
      return (status->mode & 04000U) != 0;
    case 'g':
      return (status->mode & 02000U) != 0;
    case 'k':
      return (status->mode & 01000U) != 0;
    case 'O':
      return status->uid == process.user().uid;
    case 'G':
      return status->gid == process.user().gid;
    default:
      return letter == 'a' || letter == 'e';
  }
}

std::optional<bool> test_files(Process& process, const std::string& left,
                               std::string_view operation, const std::string& right) {
  if (!utilities::is_one_of(operation, {"-nt", "-ot", "-ef"})) return std::nullopt;
  const auto first = process.files().status(operation == "-ot" ? right : left);
  const auto second = process.files().status(operation == "-ot" ? left : right);
  if (operation == "-ef") return first && second && first->inode == second->inode;
  return first && (!second || first->modified > second->modified);
}

}  // namespace misfire::guest

namespace misfire::guest::utilities {
namespace {

using WordSpan = std::span<const std::string>;

constexpr std::size_t longest_expression = 1000;  // Bounds the depth of recursion.

bool is_binary_test(std::string_view word) {
  return is_one_of(word, {"=", "==", "!=", "<", ">", "-eq", "-ne", "-lt", "-le", "-gt", "-ge",
                          "-nt", "-ot", "-ef"});
}

// `operation` is in the spelling of test or of expr.
bool order_satisfies(std::strong_ordering order, std::string_view operation) {
  if (is_lt(order)) return is_one_of(operation, {"!=", "<", "<=", "-ne", "-lt", "-le"});
  if (is_gt(order)) return is_one_of(operation, {"!=", ">", ">=", "-ne", "-gt", "-ge"});
  return is_one_of(operation, {"=", "==", "<=", ">=", "-eq", "-le", "-ge"});
}

class TestExpression {
 public:
  explicit TestExpression(Call& call) : call_(call) {}

  // POSIX decides by the number of words, up to four.
  bool evaluate(WordSpan words) {
    const auto count = words.size();
    if (count <= 1) return count == 1 && !words[0].empty();
    if (count == 3 && is_binary_test(words[1])) return binary(words);
    if (count == 3 && words[1] == "-a") return !words[0].empty() && !words[2].empty();
    if (count == 3 && words[1] == "-o") return !words[0].empty() || !words[2].empty();
    if (count <= 4 && words[0] == "!") return !evaluate(words.subspan(1));
    if (count == 2) return unary(words);
    if (count <= 4 && words[0] == "(" && words.back() == ")") {
      return evaluate(words.subspan(1, count - 2));
    }
    if (count == 3) call_.fail("{}: binary operator expected", words[1]);
    rest_ = words;
    const bool result = any();
    if (!rest_.empty()) call_.fail("too many arguments");
    return result;
  }

 private:
  bool unary(WordSpan words) {
    if (words[0] == "-v" && call_.shell.is_set) return call_.shell.is_set(words[1]);
    if (is_one_of(words[0], {"-o", "-v", "-N", "-R"})) call_.not_modelled("operator " + words[0]);
    const auto result = test_unary(call_.process, words[0], words[1]);
    if (!result) call_.fail("{}: unary operator expected", words[0]);
    return *result;
  }

  std::int64_t integer(const std::string& word) {
    auto text = trim(word);
    take_prefix(text, "+");
    const auto value = parse_integer(text);
    if (!value) call_.fail("{}: integer expression expected", word);
    return *value;
  }

  bool binary(WordSpan words) {
    if (const auto result = test_files(call_.process, words[0], words[1], words[2])) return *result;
    if (words[1][0] != '-') return order_satisfies(words[0] <=> words[2], words[1]);
    const auto left = integer(words[0]);
    return order_satisfies(left <=> integer(words[2]), words[1]);
  }

  WordSpan take(std::size_t count) {
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }
  bool accept(std::string_view word) {
    return !rest_.empty() && rest_[0] == word && !take(1).empty();
  }

  bool any() {
    bool result = all();
    while (accept("-o")) result = all() || result;
    return result;
  }

  bool all() {
    bool result = term();
    while (accept("-a")) result = term() && result;
    return result;
  }

  bool term() {
    if (rest_.empty()) call_.fail("argument expected");
    if (accept("!")) return !term();
    if (accept("(")) {
      const bool result = any();
      if (!accept(")")) call_.fail("`)' expected");
      return result;
    }
    if (rest_.size() >= 3 && is_binary_test(rest_[1])) return binary(take(3));
    if (rest_.size() >= 2 && (is_unary_test(rest_[0]) || rest_[0] == "-v")) return unary(take(2));
    return !take(1)[0].empty();
  }

  Call& call_;
  WordSpan rest_;
};

void check_expression_size(Call& call) {
  if (call.operands.size() <= longest_expression) return;
  call.process.over_limit(fmt::format("an expression of more than {} words", longest_expression));
}

void run_test(Call& call) {
  if (call.name == "[") {
    if (call.operands.empty() || call.operands.back() != "]") call.fail("missing `]'");
    call.operands.pop_back();
  }
  check_expression_size(call);
  call.status = TestExpression(call).evaluate(call.operands) ? 0 : 1;
}

bool is_null_value(const std::string& value) {
  return value.empty() || parse_integer(value) == 0;
}

class Expr {
 public:
  explicit Expr(Call& call) : call_(call) {}

  std::string run() {
    auto value = evaluate(0);
    if (next_ < call_.operands.size()) {
      call_.fail("syntax error: unexpected argument {}", quote(call_.operands[next_]));
    }
    return value;
  }

 private:
  static int precedence(std::string_view word) {
    if (word == "|" || word == "&") return word == "|" ? 0 : 1;
    if (is_one_of(word, {"<", "<=", "=", "==", "!=", ">=", ">"})) return 2;
    if (word == "+" || word == "-") return 3;
    if (is_one_of(word, {"*", "/", "%"})) return 4;
    return word == ":" ? 5 : -1;
  }

  const std::string& take() {
    if (next_ == call_.operands.size()) {
      call_.fail("syntax error: missing argument after {}", quote(call_.operands.back()));
    }
    return call_.operands[next_++];
  }

  std::string evaluate(int lowest) {
    auto left = primary();
    while (next_ < call_.operands.size() && precedence(call_.operands[next_]) >= lowest) {
      const auto& operation = take();
      left = apply(left, operation, evaluate(precedence(operation) + 1));
    }
    return left;
  }

  std::string primary() {
    const auto& word = take();
    if (word == "(") {
      auto value = evaluate(0);
      if (take() != ")") call_.fail("syntax error: expecting ')'");
      return value;
    }
    if (word == "+") return take();
    if (!is_one_of(word, {"length", "match", "substr", "index"})) return word;
    const auto text = primary();
    if (word == "length") return std::to_string(text.size());
    if (word == "match") return apply(text, ":", primary());
    if (word == "index") return std::to_string(text.find_first_of(primary()) + 1);
    const auto start = parse_integer(primary()).value_or(0);
    const auto length = parse_integer(primary()).value_or(0);
    return start < 1 || start > std::ssize(text) || length < 1 ? ""
                                                               : text.substr(start - 1, length);
  }

  std::string apply(const std::string& left, const std::string& operation,
                    const std::string& right) {
    if (operation == "|") return !is_null_value(left) ? left : is_null_value(right) ? "0" : right;
    if (operation == "&") return is_null_value(left) || is_null_value(right) ? "0" : left;
    if (operation == ":") {
      const Pattern pattern(call_, right.starts_with('^') ? right : '^' + right, 0);
      const auto match = pattern.find(left);
      if (pattern.groups() > 0) return std::string(match ? match->group(left, 1) : "");
      return std::to_string(match ? match->end() : 0);
    }
    const auto a = parse_integer(left);
    const auto b = parse_integer(right);
    if ((!a && is_number(left)) || (!b && is_number(right))) call_.not_modelled("large numbers");
    if (precedence(operation) == 2) {
      return order_satisfies(a && b ? *a <=> *b : left <=> right, operation) ? "1" : "0";
    }
    if (!a || !b) call_.fail("non-integer argument");
    const __int128_t wide = *a;
    switch (operation[0]) {
      case '+':
        return fmt::to_string(wide + *b);
      case '-':
        return fmt::to_string(wide - *b);
      case '*':
        return fmt::to_string(wide * *b);
      default:
        if (*b == 0) call_.fail("division by zero");
        return fmt::to_string(operation == "/" ? wide / *b : wide % *b);
    }
  }

  Call& call_;
  std::size_t next_ = 0;
};

void run_expr(Call& call) {
  call.need_operands();
  check_expression_size(call);
  const auto value = Expr(call).run();
  call.print_line(value);
  call.status = is_null_value(value) ? 1 : 0;
}

}  // namespace

Models conditions_models() {
  return {{"test", run_test, 2}, {"[", run_test, 2}, {"expr", run_expr, 2}};
}

}  // namespace misfire::guest::utilities
