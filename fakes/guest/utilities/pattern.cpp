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

Pattern::Pattern(Call& call, const std::string& source, int flags) {
  limit_pattern(call.process, source, flags);
  if (source.find('\0') != std::string::npos) call.not_modelled("pattern with a zero byte");
  const PlainLocale plain;
  auto compiled = std::make_unique<regex_t>();
  if (const int error = regcomp(compiled.get(), source.c_str(), flags)) {
    // These are syntax errors for the C library, and grep takes them literally.
    if (error == REG_BADRPT || error == REG_BADBR || error == REG_EBRACE) {
      call.not_modelled("pattern " + quote(source));
    }
    std::array<char, 128> message{};
    regerror(error, compiled.get(), message.data(), message.size());
    call.fail("{}", message.data());
  }
  compiled_.reset(compiled.release(), [](regex_t* pattern) {
    regfree(pattern);
    delete pattern;
  });
}

bool Pattern::matches(const std::string& text) const {
  const PlainLocale plain;
  regmatch_t span{0, static_cast<regoff_t>(text.size())};
  return regexec(compiled_.get(), text.c_str(), 0, &span, REG_STARTEND) == 0;
}

std::optional<Match> Pattern::find(const std::string& text, std::size_t from) const {
  const PlainLocale plain;
  Match match;
  match.groups.fill({-1, -1});
  match.groups[0] = {static_cast<regoff_t>(from), static_cast<regoff_t>(text.size())};
  const auto wanted = std::min(match.groups.size(), groups() + 1);
  if (regexec(compiled_.get(), text.c_str(), wanted, match.groups.data(), REG_STARTEND) != 0) {
    return std::nullopt;
  }
  return match;
}

}  // namespace misfire::guest::utilities
