#include "fakes/docker/dockerfile/words.hpp"

#include <fmt/format.h>

#include <optional>
#include <utility>

#include "fakes/docker/dockerfile/image_config.hpp"
#include "harness/base/strings.hpp"

namespace misfire::docker::builder {
namespace {

constexpr int deepest_substitution = 100;
constexpr std::size_t longest_expansion = std::size_t{128} << 10;

bool is_one_of(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

std::string without_affix(const std::string& value, std::string pattern, char side) {
  const bool longest = pattern.starts_with(side);
  if (longest) pattern.erase(0, 1);
  constexpr std::size_t longest_value = 4096;
  if (value.size() > longest_value) throw NotModelled("a pattern on a variable of over 4 KiB");
  for (std::size_t tried = 0; tried <= value.size(); ++tried) {
    const auto size = longest ? value.size() - tried : tried;
    const auto rest = value.size() - size;
    if (glob_matches(pattern, side == '#' ? value.substr(0, size) : value.substr(rest)))
      return side == '#' ? value.substr(size) : value.substr(0, rest);
  }
  return value;
}

class Expansion {
 public:
  Expansion(const Expander& how, std::string_view word) : how_(how), word_(word), rest_(word) {}

  // Up to the end, or else up to `stop`.
  std::string read(char stop = 0) {
    std::string result;
    while (!rest_.empty()) {
      const char letter = take();
      if (stop != 0 && letter == stop) return result;
      if (letter == '$') {
        result += variable();
      } else if (letter == how_.escape) {
        const bool escapes = stop != '"' || rest_.starts_with('"') || rest_.starts_with('$') ||
                             rest_.starts_with(how_.escape);
        if (!rest_.empty()) result += escapes ? take() : letter;
      } else if (stop != '"' && is_one_of(letter, "'\"")) {
        result += letter == '"' ? read('"') : single_quoted();
      } else {
        result += letter;
      }
      if (result.size() > longest_expansion)
        throw NotModelled("a word of over 128 KiB in a Dockerfile");
    }
    if (stop == '"') fail("unexpected end of statement while looking for matching double-quote");
    if (stop == '}') fail("syntax error: missing '}'");
    return result;
  }

 private:
  [[noreturn]] void fail(std::string_view reason) const {
    throw HttpError(400, fmt::format("failed to process {}: {}", to_wire(word_), reason));
  }

  char take() {
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    return letter;
  }

  std::string single_quoted() {
    const auto end = rest_.find('\'');
    if (end == std::string_view::npos)
      fail("unexpected end of statement while looking for matching single-quote");
    return std::string(std::exchange(rest_, rest_.substr(end + 1)).substr(0, end));
  }

  std::string name() {
    if (!rest_.empty() && is_one_of(rest_[0], "@*#?-$!")) return {take()};
    constexpr std::string_view letters =
        "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const auto digits = letters.substr(0, 10);
    const auto allowed = !rest_.empty() && is_one_of(rest_[0], digits) ? digits : letters;
    std::string found;
    while (!rest_.empty() && is_one_of(rest_[0], allowed)) found += take();
    return found;
  }

  std::optional<std::string> value_of(const std::string& key) const {
    const auto found = find_variable(how_.variables, key);
    if (found == how_.variables.end()) return std::nullopt;
    return found->substr(std::min(key.size() + 1, found->size()));
  }

  std::string variable() {
    if (!rest_.starts_with('{')) {
      const auto key = name();
      return key.empty() ? "$" : value_of(key).value_or("");
    }
    take();
    if (rest_.empty()) fail("syntax error: missing '}'");
    if (is_one_of(rest_[0], "{}:")) fail("syntax error: bad substitution");
    const auto key = name();
    const auto value = value_of(key);
    const bool empty_is_unset = rest_.starts_with(':');
    if (empty_is_unset) take();
    if (rest_.empty()) fail("unsupported modifier (\uFFFD) in substitution");
    const char modifier = take();
    if (modifier == '}' && !empty_is_unset) return value.value_or("");
    if (modifier == '/') throw NotModelled("${NAME/...} in a Dockerfile");
    if (!is_one_of(modifier, "-+?#%")) {
      fail(fmt::format("unsupported modifier ({}{}) in substitution", empty_is_unset ? ":" : "",
                       modifier));
    }
    if (++depth_ > deepest_substitution) throw NotModelled("variables nested over 100 deep");
    const auto word = read('}');
    --depth_;
    const bool unset = !value || (empty_is_unset && value->empty());
    if (modifier == '-') return unset ? word : *value;
    if (modifier == '+') return unset ? "" : word;
    if (modifier != '?') return without_affix(value.value_or(""), word, modifier);
    const auto* default_message =
        value ? "is not allowed to be empty" : "is not allowed to be unset";
    if (unset) fail(fmt::format("{}: {}", key, word.empty() ? default_message : word));
    return *value;
  }

  const Expander& how_;
  std::string_view word_;
  std::string_view rest_;
  int depth_ = 0;
};

}  // namespace

Words split_words(std::string_view text, char escape) {
  Words words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (quote == 0 && is_one_of(letter, " \t")) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    words.back() += letter;
    if (letter == escape && quote != '\'' && i + 1 < text.size()) {
      words.back() += text[++i];
    } else if (quote == 0 && is_one_of(letter, "'\"")) {
      quote = letter;
    } else if (letter == quote) {
      quote = 0;
    }
  }
  return words;
}

std::string Expander::operator()(std::string_view word) const {
  return Expansion(*this, word).read();
}

}  // namespace misfire::docker::builder
