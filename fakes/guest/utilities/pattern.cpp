#include "fakes/guest/utilities/pattern.hpp"

#include <algorithm>

namespace misfire::guest::utilities {
namespace {

constexpr std::size_t pattern_size_limit = 5000;

// The C library makes a copy for each counted repeat, so nested ones can fill the memory.
std::size_t expanded_size(std::string_view source, bool extended) {
  std::vector<std::size_t> open{0};  // The size so far of each open group.
  std::size_t last = 0;              // Of what a repeat would apply to.
  while (!source.empty() && open.back() <= pattern_size_limit) {
    const bool is_operator = take_prefix(source, "\\") != extended;
    if (source.empty()) break;
    const char c = source.front();
    source.remove_prefix(1);
    if (is_operator && c == '(') {
      open.push_back(1);
    } else if (is_operator && c == ')' && open.size() > 1) {
      last = open.back();
      open.pop_back();
      open.back() += last;
    } else if (is_operator && (c == '{' || c == '+')) {
      auto times = c == '+' ? 2 : take_number(source, 10, 6).value_or(1);
      if (c == '{' && take_prefix(source, ",")) times = take_number(source, 10, 6).value_or(times);
      open.back() += last * times;
      last *= std::max<std::size_t>(times, 1);
      if (c == '{') take_prefix(source, extended ? "}" : "\\}");
    } else {
      ++open.back();
      if (c != '*' && c != '?') last = 1;
    }
  }
  return open.size() > 100 ? pattern_size_limit + 1 : *std::ranges::max_element(open);
}

std::shared_ptr<regex_t> compile_regex(const std::string& source, int flags, int& error) {
  const PlainLocale plain;
  auto compiled = std::make_unique<regex_t>();
  error = regcomp(compiled.get(), source.c_str(), flags);
  if (error != 0) return nullptr;
  return {compiled.release(), [](regex_t* pattern) {
            regfree(pattern);
            delete pattern;
          }};
}

bool regex_is_in(const regex_t& pattern, const std::string& text) {
  const PlainLocale plain;
  regmatch_t span{0, static_cast<regoff_t>(text.size())};
  return regexec(&pattern, text.c_str(), 0, &span, REG_STARTEND) == 0;
}

}  // namespace

void limit_pattern(Process& process, std::string_view source, int flags) {
  if (source.size() > pattern_size_limit ||
      expanded_size(source, (flags & REG_EXTENDED) != 0) > pattern_size_limit) {
    process.over_limit(
        fmt::format("a regular expression of more than {} parts", pattern_size_limit));
  }
}

std::string_view Match::group(std::string_view text, std::size_t number) const {
  const auto& span = groups.at(number);
  return span.rm_so < 0 ? "" : text.substr(span.rm_so, span.rm_eo - span.rm_so);
}

Pattern::Pattern(Call& call, const std::string& source, int flags)
    : source_(source), flags_(flags) {
  limit_pattern(call.process, source, flags);
  if (source.find('\0') != std::string::npos) call.not_modelled("pattern with a zero byte");
  int error = 0;
  compiled_ = compile_regex(source, flags, error);
  if (compiled_) return;
  // These are syntax errors for the C library, and grep takes them literally.
  if (error == REG_BADRPT || error == REG_BADBR || error == REG_EBRACE) {
    call.not_modelled("pattern " + quote(source));
  }
  const PlainLocale plain;
  const regex_t none{};
  std::array<char, 128> message{};
  regerror(error, &none, message.data(), message.size());
  call.fail("{}", message.data());
}

std::optional<bool> Pattern::scan(const std::string& text) const {
  constexpr std::size_t long_text = 500;
  if (text.size() < long_text || is_among('\0', text)) return std::nullopt;
  // One more group would change what a back-reference or a stray bracket means.
  const auto refers_back = [](char a, char b) { return a == '\\' && is_digit(b); };
  if (std::ranges::adjacent_find(source_, refers_back) != source_.end() ||
      std::ranges::count(source_, '(') != std::ranges::count(source_, ')')) {
    return std::nullopt;
  }
  if (int error = 0; !scanner_) {
    const auto source =
        (flags_ & REG_EXTENDED) != 0 ? "^.*(" + source_ + ')' : "^.*\\(" + source_ + "\\)";
    scanner_ = compile_regex(source, flags_ | REG_NOSUB, error);
  }
  return scanner_ ? std::optional(regex_is_in(*scanner_, text)) : std::nullopt;
}

bool Pattern::matches(const std::string& text) const {
  const auto scanned = scan(text);
  return scanned ? *scanned : regex_is_in(*compiled_, text);
}

std::optional<Match> Pattern::find(const std::string& text, std::size_t from,
                                   std::size_t to) const {
  if (from == 0 && to >= text.size() && scan(text) == false) return std::nullopt;
  const PlainLocale plain;
  Match match;
  match.groups.fill({-1, -1});
  match.groups[0] = {static_cast<regoff_t>(from), static_cast<regoff_t>(std::min(to, text.size()))};
  const auto wanted = std::min(match.groups.size(), groups() + 1);
  const int flags = REG_STARTEND | (to < text.size() ? REG_NOTEOL : 0);
  if (regexec(compiled_.get(), text.c_str(), wanted, match.groups.data(), flags) != 0)
    return std::nullopt;
  return match;
}

}  // namespace misfire::guest::utilities
