// $(( )): C's operators on 64 bits, wrapping round.
#include <fmt/format.h>

#include <array>

#include "fakes/guest/shell/parser.hpp"
#include "fakes/guest/shell/state.hpp"

namespace misfire::guest::shell {
namespace {

class Calculation {
 public:
  Calculation(Shell& shell, std::string_view text, int depth)
      : shell_(shell), text_(text), depth_(depth) {
    skip_space();
    text_.remove_prefix(std::exchange(at_, 0));
  }

  std::int64_t result() {
    if (text_.empty()) return 0;
    const auto value = sequence();
    if (at_ == text_.size()) return value;
    token_ = at_;
    if (text_[at_] == '=') fail("attempted assignment to non-variable");
    fail(continues_name(text_[at_]) || among(text_[at_], "():!~")
             ? "syntax error in expression"
             : "syntax error: invalid arithmetic operator");
  }

 private:
  // Longer spellings come first, and a higher number binds more tightly.
  static constexpr std::array<std::pair<std::string_view, int>, 19> operators{{{"||", 1},
                                                                               {"&&", 2},
                                                                               {"==", 6},
                                                                               {"!=", 6},
                                                                               {"<<", 8},
                                                                               {">>", 8},
                                                                               {"<=", 7},
                                                                               {">=", 7},
                                                                               {"**", 11},
                                                                               {"|", 3},
                                                                               {"^", 4},
                                                                               {"&", 5},
                                                                               {"<", 7},
                                                                               {">", 7},
                                                                               {"+", 9},
                                                                               {"-", 9},
                                                                               {"*", 10},
                                                                               {"/", 10},
                                                                               {"%", 10}}};

  [[noreturn]] void fail(std::string_view why) const {
    throw ShellError{
        fmt::format("{}: {} (error token is \"{}\")", text_, why, text_.substr(token_)),
        Exits::never};
  }
  char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }
  void skip_space() {
    while (among(peek(), " \t\n")) ++at_;
  }
  bool take(std::string_view token) {
    if (!text_.substr(at_).starts_with(token)) return false;
    token_ = std::exchange(at_, at_ + token.size());
    skip_space();
    return true;
  }
  Override<int> deeper() {
    if (depth_ > 3 * deepest_syntax) shell_.process->over_limit("arithmetic nested too deeply");
    return {depth_, depth_ + 1};
  }

  std::int64_t sequence() {
    auto value = assignment();
    while (take(",")) value = assignment();
    return value;
  }

  std::int64_t assignment() {
    const auto level = deeper();
    const auto begin = at_;
    if (const auto target = reference(); target && !text_.substr(at_).starts_with("==")) {
      for (const std::string_view operation :
           {"=", "+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "^=", "|="}) {
        if (!take(operation)) continue;
        if (operation == "=") return write(*target, assignment());
        const auto place = resolved(*target);
        const auto left = read(place);
        return write(place, apply(operation.substr(0, operation.size() - 1), left, assignment()));
      }
    }
    at_ = begin;
    const auto condition = binary(1);
    if (!take("?")) return condition;
    const auto chosen = unless(condition == 0, [&] { return sequence(); });
    if (!take(":")) fail("`:' expected for conditional expression");
    const auto other = unless(condition != 0, [&] { return assignment(); });
    return condition != 0 ? chosen : other;
  }

  // A side that is not chosen is read, and has no effects.
  template <typename Read>
  std::int64_t unless(bool skipped, Read read) {
    const Override<bool> skipping(skipping_, skipping_ || skipped);
    return read();
  }

  std::int64_t binary(int loosest) {
    const auto level = deeper();
    auto left = unary();
    for (;;) {
      const auto* next = std::find_if(operators.begin(), operators.end(), [&](const auto& each) {
        return peek() == each.first[0] && text_.substr(at_).starts_with(each.first);
      });
      if (next == operators.end() || next->second < loosest) return left;
      const auto operation = next->first;
      take(operation);
      const bool decided = operation == (left == 0 ? "&&" : "||");
      const int tighter = next->second + (operation == "**" ? 0 : 1);
      left = apply(operation, left, unless(decided, [&] { return binary(tighter); }));
    }
  }

  std::int64_t apply(std::string_view operation, std::int64_t left, std::int64_t right) const {
    const auto bits = static_cast<std::uint64_t>(left);
    if (skipping_) return 0;
    if (operation == "+") return bits + right;
    if (operation == "-") return bits - right;
    if (operation == "*") return bits * right;
    if (operation == "/" || operation == "%") {
      if (right == 0) fail("division by 0");
      if (right == -1) return operation == "/" ? -bits : 0;
      return operation == "/" ? left / right : left % right;
    }
    if (operation == "**") {
      if (right < 0) fail("exponent less than 0");
      std::uint64_t power = 1;
      for (auto base = bits; right > 0; right /= 2, base *= base) power *= right % 2 ? base : 1;
      return power;
    }
    if (operation == "<<") return bits << (right & 63);
    if (operation == ">>") return left >> (right & 63);
    if (operation == "&") return left & right;
    if (operation == "|") return left | right;
    if (operation == "^") return left ^ right;
    if (operation == "&&") return left != 0 && right != 0;
    if (operation == "||") return left != 0 || right != 0;
    if (operation == "!=") return left != right;
    return among(left < right ? '<' : left > right ? '>' : '=', operation);
  }

  std::int64_t unary() {
    const auto level = deeper();
    if (const auto begin = at_; take("++") || take("--")) {
      if (const auto target = reference()) {
        const auto place = resolved(*target);
        return write(place, apply(text_.substr(begin, 1), read(place), 1));
      }
      at_ = begin;
    }
    if (take("+")) return unary();
    if (take("-")) return apply("-", 0, unary());
    if (take("!")) return unary() == 0;
    if (take("~")) return ~unary();
    if (take("(")) {
      const auto value = sequence();
      if (!take(")")) fail("missing `)'");
      return value;
    }
    if (is_digit(peek())) return number();
    const auto target = reference();
    if (!target) {
      if (at_ < text_.size()) token_ = at_;
      fail("syntax error: operand expected");
    }
    const auto place = resolved(*target);
    const auto value = read(place);
    if (take("++") || take("--")) write(place, apply(text_.substr(token_, 1), value, 1));
    return value;
  }

  std::int64_t number() {
    token_ = at_;
    while (continues_name(peek()) || among(peek(), "#@")) ++at_;
    auto digits = text_.substr(token_, at_ - token_);
    const auto refuse = [&](std::string_view why) {
      text_ = text_.substr(0, at_);
      fail(why);
    };
    std::uint64_t base = digits[0] == '0' ? 8 : 10;
    if (digits.starts_with("0x") || digits.starts_with("0X")) {
      base = 16;
      digits.remove_prefix(2);
    } else if (const auto mark = digits.find('#'); mark != std::string_view::npos) {
      base = Calculation(shell_, digits.substr(0, mark), depth_).result();
      digits.remove_prefix(mark + 1);
      if (base < 2 || base > 64) refuse("invalid arithmetic base");
      if (digits.empty()) refuse("invalid integer constant");
    }
    constexpr std::string_view all =
        "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ@_";
    std::uint64_t value = 0;
    for (const char c : digits) {
      const auto digit = all.find(c) - (base <= 36 && c >= 'A' && c <= 'Z' ? 26 : 0);
      if (digit >= base) refuse("value too great for base");
      value = value * base + digit;
    }
    skip_space();
    return value;
  }

  std::optional<Reference> reference() {
    if (!starts_name(peek())) return std::nullopt;
    token_ = at_;
    while (continues_name(peek())) ++at_;
    for (int open = 0; open > 0 || (peek() == '[' && text_[at_ - 1] != ']'); ++at_) {
      if (at_ == text_.size()) fail("bad array subscript");
      if (among(peek(), "$`'\"\\")) {
        shell_.process->not_modelled("quoting or $ that is left in a subscript in arithmetic");
      }
      open += peek() == '[' ? 1 : peek() == ']' ? -1 : 0;
    }
    auto parsed = parse_reference(text_.substr(token_, at_ - token_));
    skip_space();
    return parsed;
  }

  // With its subscript worked out, which must happen only once.
  Reference resolved(Reference place) {
    if (!place.subscript || skipping_) return place;
    if (const auto* variable = look_up(shell_, place.name); !variable || !variable->has('A')) {
      place.subscript = std::to_string(Calculation(shell_, *place.subscript, depth_).result());
    }
    return place;
  }

  std::int64_t read(const Reference& place) {
    if (skipping_) return 0;
    const auto value = value_of(shell_, place);
    if (!value && shell_.on("nounset") && (!place.subscript || !look_up(shell_, place.name))) {
      throw ShellError{place.name + ": unbound variable", Exits::always};
    }
    if (value && !is_number(*value)) shell_.process->step();
    return value ? Calculation(shell_, *value, depth_).result() : 0;
  }

  std::int64_t write(const Reference& place, std::int64_t value) {
    if (!skipping_) assign(shell_, resolved(place), std::to_string(value));
    return value;
  }

  Shell& shell_;
  std::string_view text_;
  int depth_;
  std::size_t at_ = 0;
  std::size_t token_ = 0;  // Where the last one began, for messages.
  bool skipping_ = false;
};

}  // namespace

std::int64_t evaluate(Shell& shell, std::string_view arithmetic) {
  charge(shell, arithmetic.size(), 64);
  return Calculation(shell, arithmetic, 0).result();
}

}  // namespace misfire::guest::shell
