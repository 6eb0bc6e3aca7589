// Brace expansion.
#include <fmt/format.h>

#include "fakes/guest/shell/expansion.hpp"
#include "harness/base/strings.hpp"

namespace misfire::guest::shell {
namespace {

// 1..5, 01..10..3 or a..e. Empty for anything else.
Words brace_sequence(Shell& shell, std::string_view text) {
  if (std::ranges::count(text, '.') > 4) return {};
  const auto parts = split(text, '.');
  const bool stepped = parts.size() == 5 && parts[3].empty();
  if ((parts.size() != 3 && !stepped) || !parts[1].empty() || text.ends_with('.')) return {};
  if (contains(text, "+")) shell.process->not_modelled("a sequence with a plus sign");
  const auto is_letter = [](auto end) { return end.size() == 1 && is_name(end) && end != "_"; };
  const bool letters = is_letter(parts[0]) && is_letter(parts[2]);
  const auto first = letters ? parts[0][0] : parse_integer(parts[0]);
  const auto last = letters ? parts[2][0] : parse_integer(parts[2]);
  const auto given_step = stepped ? parse_integer(parts[4]) : 1;
  if (!first || !last || !given_step) return {};
  if (letters && (*first < 'a') != (*last < 'a')) {
    shell.process->not_modelled("a sequence from one case of letters to the other");
  }
  const auto distance = [](std::int64_t from, std::int64_t to) {
    return static_cast<std::uint64_t>(std::max(from, to)) - std::min(from, to);
  };
  const auto step = std::max<std::uint64_t>(1, distance(0, *given_step));
  const auto steps = distance(*first, *last) / step;
  limit_words(shell, steps);
  const auto is_padded = [](auto end) {
    return end.starts_with("-0") ? end.size() > 2 : end.size() > 1 && end[0] == '0';
  };
  const bool padded = is_padded(parts[0]) || is_padded(parts[2]);
  const auto width = padded ? std::max(parts[0].size(), parts[2].size()) : 1;
  charge(shell, steps * width);
  Words values;
  for (std::uint64_t i = 0; i <= steps; ++i) {
    const std::int64_t value = *first + (*first < *last ? i * step : -(i * step));
    values.push_back(letters ? std::string(1, static_cast<char>(value))
                             : fmt::format("{:0{}}", value, width));
  }
  return values;
}

Words braces_between(Shell& shell, const Word& word, std::size_t from, std::size_t to) {
  if (shell.depth > deepest_commands) shell.process->over_limit("braces nested too deeply");
  const Override<int> deeper(shell.depth, shell.depth + 1);
  const std::string_view source = word.source;
  const auto end = std::lower_bound(word.braces.begin(), word.braces.end(), to);
  for (auto open = std::lower_bound(word.braces.begin(), end, from); open != end; ++open) {
    if (source[*open] != '{') continue;
    charge(shell, end - open);
    std::vector<std::size_t> cuts{*open};
    int level = 1;
    for (auto mark = open + 1; mark != end && level > 0; ++mark) {
      const char c = source[*mark];
      if (level == 1 && c != '{') cuts.push_back(*mark);
      level += c == '{' ? 1 : c == '}' ? -1 : 0;
    }
    if (level > 0) continue;
    Words middles;
    if (cuts.size() == 2) {
      middles = brace_sequence(shell, source.substr(*open + 1, cuts[1] - *open - 1));
    }
    for (std::size_t i = 1; cuts.size() > 2 && i < cuts.size(); ++i) {
      const auto more = braces_between(shell, word, cuts[i - 1] + 1, cuts[i]);
      middles.insert(middles.end(), more.begin(), more.end());
      limit_words(shell, middles.size());
    }
    if (middles.empty()) continue;
    const auto tails = braces_between(shell, word, cuts.back() + 1, to);
    limit_words(shell, middles.size() * tails.size());
    charge(shell, middles.size() * tails.size() * (to - from + 64));
    Words all;
    for (const auto& middle : middles) {
      for (const auto& tail : tails) {
        all.push_back(fmt::format("{}{}{}", source.substr(from, *open - from), middle, tail));
      }
    }
    return all;
  }
  return {std::string(source.substr(from, to - from))};
}

}  // namespace

Words expand_braces(Shell& shell, const Word& word) {
  return braces_between(shell, word, 0, word.source.size());
}

}  // namespace misfire::guest::shell
