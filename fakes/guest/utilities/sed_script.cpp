#include "fakes/guest/utilities/sed_script.hpp"

#include <algorithm>

namespace misfire::guest::utilities {
namespace {

class SedParser {
 public:
  SedParser(Call& call, std::string_view script)
      : call_(call), size_(script.size()), rest_(script) {}

  std::vector<SedCommand> parse() {
    std::vector<SedCommand> commands;
    std::vector<std::size_t> blocks;
    for (take_while(rest_, " \t\n;"); !rest_.empty(); take_while(rest_, " \t\n;")) {
      commands.push_back(command());
      call_.hold(2 * commands.size() * (sizeof(SedCommand) + 256));
      if (commands.back().letter == '{') blocks.push_back(commands.size() - 1);
      if (commands.back().letter != '}') continue;
      if (blocks.empty()) fail("unexpected `}'");
      commands[blocks.back()].jump = commands.size() - 1;
      blocks.pop_back();
    }
    if (!blocks.empty()) fail("unmatched `{'");
    for (auto& each : commands) {
      if (!is_among(each.letter, "btT")) continue;
      const auto label = std::ranges::find_if(commands, [&](const SedCommand& other) {
        return other.letter == ':' && other.text == each.text;
      });
      if (label == commands.end() && !each.text.empty()) {
        call_.fail("can't find label for jump to `{}'", each.text);
      }
      each.jump = label - commands.begin();
    }
    return commands;
  }

 private:
  [[noreturn]] void fail(std::string_view message) {
    call_.fail("-e expression #1, char {}: {}", size_ - rest_.size(), message);
  }

  char take(std::string_view if_missing) {
    if (rest_.empty()) fail(if_missing);
    return std::exchange(rest_, rest_.substr(1)).front();
  }

  std::string_view take_until(std::string_view ends) {
    const auto taken = rest_.substr(0, rest_.find_first_of(ends));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  // Up to the delimiter. Escapes for one character become that character.
  std::string delimited(char delimiter, bool is_pattern, std::string_view if_missing) {
    std::string text;
    for (char c = take(if_missing); c != delimiter; c = take(if_missing)) {
      if (c == '\n') fail(if_missing);
      if (c == '[' && is_pattern) {
        text += bracket(if_missing);
      } else if (c != '\\') {
        text += c;
      } else if (rest_.starts_with(delimiter) && delimiter != '&') {
        text += take(if_missing);
      } else if (!rest_.empty() && is_among(rest_[0], "afnrtvx")) {
        const auto plain = take_escape(rest_, Octal::bare);
        text += !is_pattern && is_among(plain[0], "&\\") ? '\\' + plain : plain;
      } else if (rest_.size() > 1 &&
                 (rest_[0] == 'c' || (is_among(rest_[0], "do") && is_digit(rest_[1])))) {
        call_.not_modelled(fmt::format("escape \\{}", rest_[0]));
      } else {
        text += {c, take(if_missing)};
      }
    }
    return text;
  }

  // A delimiter is an ordinary character in here.
  std::string bracket(std::string_view if_missing) {
    std::string text = take_prefix(rest_, "^") ? "[^" : "[";
    if (take_prefix(rest_, "]")) text += ']';
    for (char c = take(if_missing); c != ']'; c = take(if_missing)) {
      const bool escape = c == '\\' && !rest_.empty() && is_among(rest_[0], "afnrtvx");
      text += escape ? take_escape(rest_, Octal::bare) : std::string(1, c);
      if (c != '[' || !rest_.starts_with(':')) continue;
      text += take_until("]");
      text += take(if_missing);
    }
    return text + ']';
  }

  std::optional<Pattern> compile(const std::string& source, bool fold) {
    if (source.empty()) return std::nullopt;
    return Pattern(call_, source, (call_.has("E") ? REG_EXTENDED : 0) | (fold ? REG_ICASE : 0));
  }

  std::optional<SedAddress> address() {
    using Kind = SedAddress::Kind;
    take_while(rest_, " \t");
    if (take_prefix(rest_, "$")) return SedAddress{Kind::last_line};
    if (rest_.starts_with('/') || take_prefix(rest_, "\\")) {
      constexpr std::string_view unterminated = "unterminated address regex";
      const auto source = delimited(take(unterminated), true, unterminated);
      return SedAddress{Kind::pattern, 0, 0, compile(source, take_prefix(rest_, "I"))};
    }
    const auto kind = take_prefix(rest_, "+") ? Kind::lines_on : Kind::line;
    const auto line = take_number(rest_);
    if (!line) return std::nullopt;
    const std::size_t step = take_prefix(rest_, "~") ? take_number(rest_).value_or(0) : 0;
    return SedAddress{kind, static_cast<std::size_t>(*line), step};
  }

  void substitution(SedCommand& command) {
    constexpr std::string_view unterminated = "unterminated `s' command";
    const char delimiter = take(unterminated);
    const auto source = delimited(delimiter, true, unterminated);
    command.text = delimited(delimiter, false, unterminated);
    auto flags = take_while(rest_, "gpiI0123456789");
    if (!rest_.empty() && is_among(rest_[0], "emMw"))
      call_.not_modelled(fmt::format("flag {}", rest_[0]));
    if (!rest_.empty() && !is_among(rest_[0], " \t\n;}#")) fail("unknown option to `s'");
    command.global = contains(flags, "g");
    command.prints = contains(flags, "p");
    command.pattern = compile(source, contains(lowercase(flags), "i"));
    take_while(flags, "gpiI");
    command.number = take_number(flags).value_or(1);
    const auto& text = command.text;
    for (auto at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 2)) {
      const char c = text[at + 1];
      if (command.pattern && is_digit(c) && c - '0' > static_cast<int>(command.pattern->groups())) {
        fail(fmt::format("invalid reference \\{} on `s' command's RHS", c));
      }
    }
  }

  std::string transliteration() {
    constexpr std::string_view unterminated = "unterminated `y' command";
    const char delimiter = take(unterminated);
    const auto from = replace_all(delimited(delimiter, false, unterminated), "\\\\", "\\");
    const auto to = replace_all(delimited(delimiter, false, unterminated), "\\\\", "\\");
    if (from.size() != to.size()) fail("strings for `y' command are different lengths");
    std::string table;
    for (int c = 0; c < 256; ++c) {
      const auto at = from.find(static_cast<char>(c));
      table += at == std::string::npos ? static_cast<char>(c) : to[at];
    }
    return table;
  }

  std::string added_text() {
    if (rest_.empty()) fail("expected \\ after `a', `c' or `i'");
    if (take_prefix(rest_, "\\")) take_prefix(rest_, "\n");
    if (rest_.empty()) return "";
    std::string text;
    while (!rest_.empty() && !take_prefix(rest_, "\n")) {
      const bool escaped = take_prefix(rest_, "\\");
      if (rest_.empty()) break;
      text += escaped && is_among(rest_[0], "nrt") ? take_escape(rest_, Octal::bare)
                                                   : std::string(1, take(""));
    }
    return text + '\n';
  }

  SedCommand command() {
    SedCommand command;
    command.from = address();
    take_while(rest_, " \t");
    if (command.from && take_prefix(rest_, ",")) {
      command.to = address();
      if (!command.to) call_.not_modelled("end of a range");
    }
    command.negated = contains(take_while(rest_, " \t!"), "!");
    const char letter = command.letter = take("missing command");
    if (letter != 's' && letter != 'y') take_while(rest_, " \t");
    if (is_among(letter, "aic#:{")) {
      if (letter == '#') take_until("\n");
      if (letter == ':') command.text = take_until(" \t\n;");
      if (is_letter(letter)) command.text = added_text();
      return command;
    }
    if (letter == 's') {
      substitution(command);
    } else if (letter == 'y') {
      command.text = transliteration();
    } else if (is_among(letter, "btT")) {
      command.text = take_until(" \t\n;}");
    } else if (is_among(letter, "qQ")) {
      command.number = take_number(rest_).value_or(0);
    } else if (is_among(letter, "eFlrRvwW")) {
      call_.not_modelled(fmt::format("command {}", letter));
    } else if (!is_among(letter, "}=dDgGhHnNpPxz")) {
      fail(fmt::format("unknown command: `{}'", letter));
    }
    take_while(rest_, " \t");
    if (!rest_.empty() && !is_among(rest_[0], "\n;}#")) fail("extra characters after command");
    return command;
  }

  Call& call_;
  std::size_t size_;
  std::string_view rest_;
};

}  // namespace

std::vector<SedCommand> parse_sed_script(Call& call, std::string_view script) {
  return SedParser(call, script).parse();
}

}  // namespace misfire::guest::utilities
