// echo, printf, yes, seq, true and false.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "fakes/guest/utilities/call.hpp"

namespace misfire::guest {

std::string shell_quoted(std::string_view text) {
  using utilities::is_among;
  if (text.empty()) return "''";
  const auto unprintable = [](char c) { return c < ' ' || c > '~'; };
  const bool dollar = std::ranges::any_of(text, unprintable);
  std::string word;
  for (const char c : text) {
    if (unprintable(c)) {
      const auto known = std::string_view("\a\b\033\f\n\r\t\v").find(c);
      word += known == std::string_view::npos
                  ? fmt::format("\\{:03o}", static_cast<unsigned char>(c))
                  : std::string{'\\', "abEfnrtv"[known]};
      continue;
    }
    const bool special = is_among(c, " !\"$&'()*,;<>?[\\]^`{|}") || (word.empty() && c == '#') ||
                         (c == '~' && (word.empty() || is_among(word.back(), ":=")));
    if (dollar ? is_among(c, "'\\") : special) word += '\\';
    word += c;
  }
  return dollar ? "$'" + word + "'" : word;
}

}  // namespace misfire::guest

namespace misfire::guest::utilities {
namespace {

// False after \c, which ends all output.
bool append_unescaped(std::string& out, std::string_view text, Octal octal) {
  while (!text.empty()) {
    if (text.starts_with("\\c")) return false;
    const char c = text.front();
    text.remove_prefix(1);
    out += c == '\\' ? take_escape(text, octal) : std::string(1, c);
  }
  return true;
}

void run_echo(Call& call) {
  const bool dash = call.shell.echo_escapes;
  bool newline = true;
  bool escapes = dash;
  auto word = call.operands.begin();
  for (; word != call.operands.end() && word->size() > 1 && word->front() == '-'; ++word) {
    if (word->find_first_not_of("neE", 1) != std::string::npos) break;
    if (dash && (*word != "-n" || !newline)) break;
    for (const char flag : word->substr(1)) {
      newline = newline && flag != 'n';
      if (flag != 'n') escapes = flag == 'e';
    }
  }
  std::string out;
  for (const auto first = word; word != call.operands.end(); ++word) {
    if (word != first) out += ' ';
    if (!escapes) {
      out += *word;
    } else if (!append_unescaped(out, *word, dash ? Octal::either : Octal::after_zero)) {
      return call.print(out);
    }
  }
  call.print(newline ? out + '\n' : out);
}

class Printf {
 public:
  explicit Printf(Call& call) : call_(call) {}

  // The format is used again until the arguments are spent.
  std::string run() {
    for (std::size_t before = 0; before != next_ && (before == 0 || has_argument());) {
      before = next_;
      for (std::string_view format = call_.operands.front(); !format.empty();) {
        const char c = format.front();
        format.remove_prefix(1);
        if (c == '\\') {
          out_ += take_escape(format, Octal::bare);
        } else if (c != '%' || take_prefix(format, "%")) {
          out_ += c;
        } else if (!convert(format)) {
          return out_;
        }
        call_.check_size(out_.size());
      }
    }
    return out_;
  }

 private:
  bool has_argument() const { return next_ < call_.operands.size(); }
  std::string argument() { return has_argument() ? call_.operands[next_++] : ""; }

  template <typename Number, typename Parse>
  Number number(Parse parse) {
    const auto text = argument();
    if (text.empty()) return 0;
    if (is_among(text[0], "'\"")) return static_cast<unsigned char>(text[1]);
    const PlainLocale plain;
    char* end = nullptr;
    const Number value = parse(text.c_str(), &end);
    if (*end != '\0') call_.report_error("{}: invalid number", text);
    return value;
  }

  long long integer(bool is_signed = true) {
    return number<long long>([=](const char* text, char** end) {
      return is_signed ? std::strtoll(text, end, 0)
                       : static_cast<long long>(std::strtoull(text, end, 0));
    });
  }

  std::int64_t take_size(std::string_view& format) {
    const std::int64_t size =
        take_prefix(format, "*") ? integer() : take_number(format).value_or(0);
    call_.check_size(size < 0 ? -(size + 1) : size);
    return size;
  }

  // False if the output ends here.
  bool convert(std::string_view& format) {
    auto flags = replace_all(take_while(format, "-+ #0'"), "'", "");
    const auto width = take_size(format);
    if (width < 0) flags += '-';
    const auto precision = take_prefix(format, ".") ? take_size(format) : -1;
    take_while(format, "hjlLtz");
    if (format.empty()) {
      call_.report_error("`%': missing format character");
      return false;
    }
    const char kind = format.front();
    format.remove_prefix(1);
    auto directive = '%' + flags + (width == 0 ? "" : std::to_string(std::abs(width)));
    if (precision >= 0) directive += fmt::format(".{}", precision);
    if (is_among(kind, "diouxX")) {
      const auto value = integer(is_among(kind, "di"));
      directive += {'l', 'l', kind};
      std::string text(std::snprintf(nullptr, 0, directive.c_str(), value), '\0');
      std::snprintf(text.data(), text.size() + 1, directive.c_str(), value);
      out_ += text;
    } else if (is_among(kind, "eEfFgG")) {
      const auto parse = [](const char* text, char** end) { return std::strtold(text, end); };
      out_ += format_real(directive + kind, number<long double>(parse));
    } else if (is_among(kind, "sbqc")) {
      return convert_text(kind, contains(flags, "-"), std::abs(width), precision);
    } else if (is_among(kind, "(aAnQ")) {
      call_.not_modelled(fmt::format("conversion %{}", kind));
    } else {
      call_.report_error("`{}': invalid format character", kind);
      return false;
    }
    return true;
  }

  bool convert_text(char kind, bool left, std::size_t width, std::int64_t precision) {
    auto text = argument();
    bool go_on = true;
    if (kind == 'b') go_on = append_unescaped(text, std::exchange(text, {}), Octal::either);
    if (kind == 'q') text = shell_quoted(text);
    if (kind == 'c') {
      text.resize(1);
    } else if (precision >= 0) {
      text = text.substr(0, precision);
    }
    const std::string padding(width - std::min(width, text.size()), ' ');
    out_ += left ? text + padding : padding + text;
    return go_on;
  }

  Call& call_;
  std::size_t next_ = 1;
  std::string out_;
};

void run_printf(Call& call) {
  auto& words = call.operands;
  std::optional<std::string> variable;
  if (words.size() > 1 && words[0] == "-v" && call.shell.assign) {
    variable = words[1];
    words.erase(words.begin(), words.begin() + 2);
  }
  if (!words.empty() && words[0] == "--") {
    words.erase(words.begin());
  } else if (!words.empty() && words[0].size() > 1 && words[0][0] == '-' &&
             !call.shell.prefix.empty()) {
    call.warn("{}: invalid option", words[0].substr(0, 2));
    words.clear();
  }
  if (words.empty()) {
    call.print_error("printf: usage: printf [-v var] format [arguments]\n");
    call.stop(2);
  }
  auto text = Printf(call).run();
  variable ? call.shell.assign(*variable, std::move(text)) : call.print(text);
}

Task<> run_yes(Call& call) {
  call.parse("");
  const auto line = call.operands.empty() ? "y" : fmt::to_string(fmt::join(call.operands, " "));
  std::string block;
  while (block.size() < 8192) block += line + '\n';
  for (;;) {
    call.print(block);
    co_await call.flush();
  }
}

// Negative numbers are operands, though they look like options.
void parse_seq_options(Call& call) {
  auto& words = call.operands;
  for (auto word = words.begin(); word != words.end() && word->starts_with('-'); ++word) {
    if (*word == "--") break;
    if (parse_real(*word)) {
      words.insert(word, "--");
      break;
    }
    if (is_one_of(*word, {"-s", "-f"}) && word + 1 != words.end()) ++word;
  }
  call.parse("s|separator= w|equal-width f|format=", OptionOrder::before_operands);
  call.need_operands();
  if (words.size() > 3) call.misused("extra operand " + quote(words[3]));
  if (words.size() == 1) words.insert(words.begin(), "1");
  if (words.size() == 2) words.insert(words.begin() + 1, "1");
  for (const auto& word : words) {
    if (!parse_real(word)) call.misused("invalid floating point argument: " + quote(word));
    if (word.find_first_of("eExX") != std::string::npos) call.not_modelled("number " + word);
  }
  if (*parse_real(words[1]) == 0) call.misused("invalid Zero increment value: " + quote(words[1]));
}

struct SeqFormat {
  std::string before{};
  std::string directive{};
  std::string after{};
};

SeqFormat seq_format(Call& call) {
  if (const auto given = call.value("f")) {
    const auto start = given->find('%');
    const auto kind = given->find_first_not_of("-+ #.0123456789", start + 1);
    if (start == std::string::npos || kind == std::string::npos || kind - start > 6 ||
        !is_among((*given)[kind], "efgEFG") ||
        contains(replace_all(given->substr(kind), "%%", ""), "%")) {
      call.not_modelled("format " + *given);
    }
    return {given->substr(0, start), given->substr(start, kind + 1 - start),
            replace_all(given->substr(kind + 1), "%%", "%")};
  }
  const auto& words = call.operands;
  const auto whole = [](const std::string& word) { return std::min(word.find('.'), word.size()); };
  const auto decimals = [&](const std::string& word) {
    return word.size() - std::min(word.size(), whole(word) + 1);
  };
  const auto precision = std::max(decimals(words[0]), decimals(words[1]));
  const auto width = std::max(whole(words[0]), whole(words[2])) + precision + (precision > 0);
  return {"", fmt::format("%0{}.{}f", call.has("w") ? width : 1, precision)};
}

Task<> run_seq(Call& call) {
  parse_seq_options(call);
  const auto first = *parse_real(call.operands[0]);
  const auto step = *parse_real(call.operands[1]);
  // A step such as 0.1 is not exact, and must still reach the end.
  const auto steps = (*parse_real(call.operands[2]) - first) / step + 1e-12L;
  const auto format = seq_format(call);
  const auto separator = call.value("s").value_or("\n");
  for (std::int64_t index = 0; index <= steps; ++index) {
    const auto value = first + step * index;
    if (index > 0) call.print(separator);
    call.print(format.before);
    call.print(format.directive == "%01.0f" && std::abs(value) < 1e18L
                   ? std::to_string(static_cast<std::int64_t>(value))
                   : format_real(format.directive, value));
    call.print(format.after);
    if (call.should_flush()) co_await call.flush();
  }
  if (steps >= 0) call.print("\n");
}

void run_true(Call& /*call*/) {}

void run_false(Call& call) {
  call.status = 1;
}

}  // namespace

Models printing_models() {
  return {{"echo", run_echo}, {"printf", run_printf}, {"yes", run_yes},
          {"seq", run_seq},   {"true", run_true},     {"false", run_false}};
}

}  // namespace misfire::guest::utilities
