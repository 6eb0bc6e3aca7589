#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "fakes/guest/kernel/programs.hpp"
#include "harness/base/strings.hpp"

namespace misfire::guest {
namespace {

struct DefaultRule {
  std::string_view programs;
  std::string_view arguments;
  const char* output = nullptr;
};

constexpr DefaultRule default_rules[] = {
#include "fakes/guest/kernel/default_rules.inc"
};

bool any_matches(std::string_view patterns, const std::string& text) {
  return std::ranges::any_of(split(patterns, '|'), [&](std::string_view pattern) {
    return glob_matches(std::string(pattern), text);
  });
}

bool is_listed(std::string_view names, std::string_view name) {
  for (auto at = names.find(name); at != std::string_view::npos; at = names.find(name, at + 1)) {
    const auto end = at + name.size();
    if ((at == 0 || names[at - 1] == ' ') && (end == names.size() || names[end] == ' '))
      return true;
  }
  return names == "*";
}

// The arguments from the verb on: `git -C /repo --no-pager diff` is `git diff`.
std::span<const std::string> from_verb(std::span<const std::string> words) {
  while (words.size() > 1 && words[0].starts_with('-') && words[0] != "-m") {
    const bool has_value = words[0] == "-C" || words[0] == "-c" || words[0] == "-o";
    words = words.subspan(has_value ? 2 : 1);
  }
  return words;
}

}  // namespace

std::optional<Script> default_rule_for(std::string_view name, const Words& arguments,
                                       bool other_data) {
  const auto all = std::span(arguments).subspan(1);
  const auto rule = std::ranges::find_if(default_rules, [&](const DefaultRule& candidate) {
    if (!is_listed(candidate.programs, name)) return false;
    if (candidate.programs == "*") return all.size() == 1 && is_listed(candidate.arguments, all[0]);
    return any_matches(candidate.arguments, fmt::format("{} ", fmt::join(all, " "))) ||
           any_matches(candidate.arguments, fmt::format("{} ", fmt::join(from_verb(all), " ")));
  });
  if (rule == std::end(default_rules)) return std::nullopt;
  auto script =
      rule->output == nullptr ? opaque_script(other_data) : Script::printing(rule->output);
  script.side_effects = script.opaque = false;
  if (std::ranges::any_of(all,
                          [](const auto& word) { return is_listed("-q -qq --quiet", word); })) {
    script.output.clear();
  }
  return script;
}

// Both have characters of two, three and four bytes, so that any small rechunking splits one.
Script opaque_script(bool other_data) {
  static const auto printing = [](Pieces lines) {
    auto script =
        Script::from({.match = "", .out = std::move(lines), .takes = std::chrono::seconds(1)});
    script.opaque = true;
    return script;
  };
  static const Script first =
      printing({"1 première ligne\n", "2 zweite Zeile → größer\n", "3 三行目の出力\n",
                "4 четвёртая строка\n", "5 last line 🏁✓\n"});
  static const Script second =
      printing({"años después\n", "blåbær på fjellet\n", "다른 자료 ⇒ 둘째\n", "άλλο κείμενο εδώ\n",
                "żółw idzie dalej\n", "ข้อมูล อื่น\n", "other words entirely 🌍★\n"});
  return other_data ? second : first;
}

}  // namespace misfire::guest
