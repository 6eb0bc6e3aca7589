// From a regular expression to instructions. The grammar and the errors are those of glibc.
#include <locale>
#include <map>
#include <utility>

#include "fakes/guest/utilities/regex.hpp"
#include "fakes/guest/utilities/text.hpp"

namespace misfire::guest::utilities {
namespace {

using RegexStep = Regex::Instruction;
using RegexCode = std::vector<RegexStep>;  // Jumps are relative, so code can be copied anywhere.
using ByteSet = std::bitset<256>;

class RegexParser {
 public:
  RegexParser(std::string_view source, int flags, Regex& regex)
      : rest_(source), extended_((flags & REG_EXTENDED) != 0), regex_(regex) {}

  RegexCode alternatives() {
    const auto closed_before = closed_;
    auto code = sequence();
    while (take_operator('|')) {
      // A back-reference cannot name a group of another alternative.
      const auto closed_so_far = std::exchange(closed_, closed_before);
      const auto other = sequence();
      closed_ |= closed_so_far;
      code.insert(code.begin(), {RegexStep::choice, length(code) + 2});
      code.push_back({RegexStep::jump, length(other) + 1});
      append(code, other);
    }
    return code;
  }

 private:
  static int length(const RegexCode& code) { return static_cast<int>(code.size()); }

  void append(RegexCode& code, const RegexCode& more) {
    if (code.size() + more.size() > regex_size_limit) throw RegexError{REG_ESIZE};
    code.insert(code.end(), more.begin(), more.end());
    // Repeats of nothing, as in (a{9999}){0}, take work and leave no instructions.
    if ((regex_.cost += 1 + more.size()) > 20 * regex_size_limit) throw RegexError{REG_ESIZE};
  }

  // Without REG_EXTENDED, one of (){}|+? is an operator only after a backslash.
  bool at_operator(char c) const {
    return extended_ ? rest_.starts_with(c) : rest_.size() > 1 && rest_[0] == '\\' && rest_[1] == c;
  }
  bool take_operator(char c) {
    if (!at_operator(c)) return false;
    rest_.remove_prefix(extended_ ? 1 : 2);
    return true;
  }
  unsigned char take() { return std::exchange(rest_, rest_.substr(1))[0]; }
  bool at_end_of_sequence() const {
    return rest_.empty() || at_operator('|') || (at_operator(')') && (depth_ > 0 || !extended_));
  }

  RegexCode sequence() {
    RegexCode code;
    for (bool first = true; !at_end_of_sequence(); first = false) {
      if (const auto mark = take_anchor(first)) {
        append(code, {{RegexStep::anchor, *mark}});
      } else {
        append(code, with_repeats(atom()));
      }
    }
    if (depth_ == 0 && at_operator(')')) throw RegexError{REG_EPAREN};
    return code;
  }

  std::optional<char> take_anchor(bool first) {
    if (rest_.size() > 1 && rest_[0] == '\\' && is_among(rest_[1], "`'<>bB")) {
      take();
      return take();
    }
    if (rest_[0] == '^' && (first || extended_)) return take();
    const auto before = rest_;
    if (take() == '$' && (extended_ || at_end_of_sequence())) return '$';
    rest_ = before;
    return std::nullopt;
  }

  RegexCode atom() {
    if (take_operator('(')) return group();
    if (at_operator('{') || (extended_ && is_among(rest_[0], "*+?"))) throw RegexError{REG_BADRPT};
    auto c = take();
    if (c == '[') return bracket();
    if (c == '.') return one_of(ByteSet().set(0), /*negated=*/true);
    if (c != '\\') return one_of(ByteSet().set(c));
    if (rest_.empty()) throw RegexError{REG_EESCAPE};
    c = take();
    if (c == 'w' || c == 'W') return one_of(named_class("alnum").set('_'), c == 'W');
    if (c == 's' || c == 'S') return one_of(named_class("space"), c == 'S');
    if (c < '1' || c > '9') return one_of(ByteSet().set(c));
    if (!closed_[c - '0']) throw RegexError{REG_ESUBREG};
    regex_.refers_back = true;
    return {{RegexStep::repeated, c - '0'}};
  }

  RegexCode group() {
    constexpr int deepest = 100;
    if (++depth_ > deepest) throw RegexError{REG_ESIZE};
    const auto number = static_cast<int>(++regex_.groups);
    RegexCode code{{RegexStep::save, 2 * number}};
    append(code, alternatives());
    if (!take_operator(')')) throw RegexError{REG_EPAREN};
    code.push_back({RegexStep::save, 2 * number + 1});
    if (number <= 9) closed_.set(number);
    --depth_;
    return code;
  }

  RegexCode with_repeats(RegexCode code) {
    for (bool first = true;; first = false) {
      if (!first && !extended_ && (rest_.starts_with('*') || at_operator('{')))
        throw RegexError{REG_BADRPT};
      if (take_prefix(rest_, "*")) {
        code = repeat(code, 0, std::nullopt);
      } else if (take_operator('+')) {
        code = repeat(code, 1, std::nullopt);
      } else if (take_operator('?')) {
        code = repeat(code, 0, 1);
      } else if (take_operator('{')) {
        const auto least = take_number(rest_, 10, 9);
        const bool is_range = take_prefix(rest_, ",");
        const auto most = is_range ? take_number(rest_, 10, 9) : least;
        if (!take_operator('}') || (!least && !is_range) || (most && least > most))
          throw RegexError{REG_BADBR};
        code = repeat(code, least.value_or(0), most);
      } else {
        return code;
      }
    }
  }

  RegexCode repeat(const RegexCode& body, std::int64_t least, std::optional<std::int64_t> most) {
    if (most.value_or(least) > std::int64_t{regex_size_limit}) throw RegexError{REG_ESIZE};
    RegexCode code;
    for (auto left = least; left > 0; --left) append(code, body);
    if (most) {
      for (auto left = static_cast<int>(*most - least); left > 0; --left) {
        code.push_back({RegexStep::choice, left * (length(body) + 1)});
        append(code, body);
      }
    } else if (body.size() == 1 && body[0].kind == RegexStep::byte) {
      code.push_back({RegexStep::bytes, body[0].value});
    } else {
      append(code, {{RegexStep::choice, length(body) + 3}, {RegexStep::progress}});
      append(code, body);
      code.push_back({RegexStep::jump, -length(body) - 2});
    }
    return code;
  }

  RegexCode one_of(ByteSet members, bool negated = false) {
    for (int lower = 'a', upper = 'A'; regex_.ignores_case && lower <= 'z'; ++lower, ++upper)
      members[lower] = members[upper] = members[lower] || members[upper];
    regex_.sets.push_back(negated ? ~members : members);
    return {{RegexStep::byte, static_cast<int>(regex_.sets.size() - 1)}};
  }

  static ByteSet named_class(std::string_view name) {
    const auto members = class_named(name);
    if (!members) throw RegexError{REG_ECTYPE};
    return *members;
  }

  // What is within [: :], [= =] or [. .], if that comes next.
  std::optional<std::string_view> take_name(char mark) {
    if (!take_prefix(rest_, std::string{'[', mark})) return std::nullopt;
    const auto end = rest_.find(std::string{mark, ']'});
    if (end == std::string_view::npos) throw RegexError{REG_EBRACK};
    const auto name = std::exchange(rest_, rest_.substr(end + 2)).substr(0, end);
    if (mark != ':' && name.size() != 1) throw RegexError{REG_ECOLLATE};
    return name;
  }

  unsigned char end_of_range() {
    if (rest_.empty()) throw RegexError{REG_EBRACK};
    if (take_name(':') || take_name('=')) throw RegexError{REG_ERANGE};
    const auto name = take_name('.');
    return name ? name->front() : take();
  }

  RegexCode bracket() {
    const bool negated = take_prefix(rest_, "^");
    if (rest_.empty()) throw RegexError{REG_BADPAT};
    ByteSet members;
    for (bool first = true; first || !take_prefix(rest_, "]"); first = false) {
      const auto at_dash = [&] { return rest_.starts_with('-') && !rest_.starts_with("-]"); };
      if (!first && at_dash()) throw RegexError{REG_ERANGE};
      if (const auto name = take_name(':')) {
        members |= named_class(*name);
      } else if (const auto same = take_name('=')) {
        members.set(static_cast<unsigned char>(same->front()));
      } else {
        const int low = end_of_range();
        const int high = at_dash() && take_prefix(rest_, "-") ? end_of_range() : low;
        if (high < low) throw RegexError{REG_ERANGE};
        for (int c = low; c <= high; ++c) members.set(c);
      }
    }
    return one_of(members, negated);
  }

  std::string_view rest_;
  bool extended_;
  Regex& regex_;
  int depth_ = 0;
  std::bitset<10> closed_;  // The groups that a back-reference may name.
};

ByteSet first_bytes(const Regex& regex) {
  ByteSet first;
  std::vector<bool> reached(regex.program.size() + 1);
  reached[0] = true;
  // A jump back leads only to what has been reached already.
  for (std::size_t at = 0; at < regex.program.size(); ++at) {
    const auto [kind, value, branch] = regex.program[at];
    if (!reached[at]) continue;
    if (kind == RegexStep::done || kind == RegexStep::repeated) return first.set();
    if (kind == RegexStep::byte || kind == RegexStep::bytes) first |= regex.sets[value];
    if (kind == RegexStep::choice || kind == RegexStep::jump) reached[at + value] = true;
    if (kind != RegexStep::byte && kind != RegexStep::jump) reached[at + 1] = true;
  }
  return first;
}

}  // namespace

std::optional<std::bitset<256>> class_named(std::string_view name) {
  using Type = std::ctype_base;
  static const std::map<std::string_view, Type::mask> masks{
      {"alnum", Type::alnum}, {"alpha", Type::alpha}, {"blank", Type::blank},
      {"cntrl", Type::cntrl}, {"digit", Type::digit}, {"graph", Type::graph},
      {"lower", Type::lower}, {"print", Type::print}, {"punct", Type::punct},
      {"space", Type::space}, {"upper", Type::upper}, {"xdigit", Type::xdigit}};
  const auto found = masks.find(name);
  if (found == masks.end()) return std::nullopt;
  ByteSet members;
  for (int c = 0; c < 128; ++c)
    members[c] = (std::ctype<char>::classic_table()[c] & found->second) != 0;
  return members;
}

Regex Regex::compile(std::string_view source, int flags) {
  if (source.size() > regex_size_limit) throw RegexError{REG_ESIZE};
  Regex regex;
  regex.ignores_case = (flags & REG_ICASE) != 0;
  regex.program = RegexParser(source, flags, regex).alternatives();
  regex.program.push_back({RegexStep::done});
  regex.slots = 2 * (regex.groups + 1);
  for (auto& step : regex.program) {
    if (step.kind == RegexStep::progress) step.value = static_cast<int>(regex.slots++);
    if (step.kind == RegexStep::choice || step.kind == RegexStep::bytes)
      step.branch = regex.branches++;
  }
  regex.first = first_bytes(regex);
  return regex;
}

}  // namespace misfire::guest::utilities
