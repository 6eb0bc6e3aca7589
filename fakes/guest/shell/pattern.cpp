#include "fakes/guest/shell/pattern.hpp"

#include "fakes/guest/utilities/regex.hpp"

namespace misfire::guest::shell {
namespace {

std::bitset<256> named_class(std::string_view name) {
  if (name == "ascii") return ~std::bitset<256>() >> 128;
  if (name == "word") return utilities::class_named("alnum")->set('_');
  return utilities::class_named(name).value_or(0);
}

void add_other_case(std::bitset<256>& members) {
  for (int lower = 'a', upper = 'A'; lower <= 'z'; ++lower, ++upper)
    members[lower] = members[upper] = members[lower] || members[upper];
}

// Reads what follows a [. Nothing, with nothing read, if it is never closed.
std::optional<std::bitset<256>> read_brackets(std::string_view& pattern, bool ignores_case) {
  auto rest = pattern;
  const auto next = [&] {
    if (rest.size() > 1 && rest[0] == '\\') rest.remove_prefix(1);
    return static_cast<unsigned char>(std::exchange(rest, rest.substr(1))[0]);
  };
  const bool negated = rest.starts_with('!') || rest.starts_with('^');
  if (negated) next();
  std::bitset<256> members;
  std::bitset<256> classes;  // Classes such as [:upper:] heed case, whatever the options say.
  for (bool first = true; !rest.empty() && (first || rest[0] != ']'); first = false) {
    if (const auto end = rest.starts_with("[:") ? rest.find(":]", 2) : rest.npos;
        end != rest.npos) {
      classes |= named_class(rest.substr(2, end - 2));
      rest.remove_prefix(end + 2);
      continue;
    }
    const int low = next();
    int high = low;
    if (rest.size() > 1 && rest[0] == '-' && rest[1] != ']') {
      next();
      high = next();
    }
    for (int c = low; c <= high; ++c) members.set(c);
  }
  if (rest.empty()) return std::nullopt;
  pattern = rest.substr(1);
  if (ignores_case) add_other_case(members);
  members |= classes;
  return negated ? ~members : members;
}

void add_matches(Shell& shell, const std::string& folder, std::string_view pattern, Words& found) {
  const auto slash = pattern.find('/');
  const auto head = pattern.substr(0, slash);
  const bool any_depth = head == "**" && shell.on("globstar");
  if (any_depth && (slash == pattern.npos || slash + 1 == pattern.size())) {
    shell.process->not_modelled("a pattern that ends in **");
  }
  if (shell.depth > deepest_commands) shell.process->over_limit("a pattern with too many folders");
  const Override<int> deeper(shell.depth, shell.depth + 1);
  const auto files = shell.process->files();
  const Pattern name(shell, head, shell.on("nocaseglob"));
  Words names{name.literal()};
  if (!name.is_literal()) {
    names = *files.list(folder.empty() ? "." : folder);
    shell.process->step(1 + names.size() / 8);
    const bool hidden = head.starts_with('.') || head.starts_with("\\.") || shell.on("dotglob");
    std::erase_if(names, [&](const auto& each) {
      return (each.starts_with('.') && !hidden) || !name.matches(each);
    });
  }
  if (any_depth) add_matches(shell, folder, pattern.substr(slash + 1), found);
  for (const auto& each : names) {
    const auto path = folder + each;
    if (slash == pattern.npos) {
      if (!name.is_literal() || files.status(path, Follow::no)) found.push_back(path);
    } else if (name.is_literal() ||
               files.status(path, any_depth ? Follow::no : Follow::yes)->type == FileType::folder) {
      add_matches(shell, path + "/", pattern.substr(any_depth ? 0 : slash + 1), found);
    }
  }
}

}  // namespace

Pattern::Pattern(Shell& shell, std::string_view pattern, bool ignores_case) : shell_(shell) {
  charge(shell, pattern.size(), sizeof(Step));
  held_ = Holding(shell.process->memory(), 2 * pattern.size() * sizeof(Step));
  shell.process->step(0);
  while (!pattern.empty()) {
    const char c = pattern[0];
    pattern.remove_prefix(1);
    if (among(c, "?*+@!") && pattern.starts_with('(') && shell.on("extglob")) {
      shell.process->not_modelled("an extended pattern such as @(a|b)");
    }
    if (c == '[') charge(shell, pattern.size());
    auto& step = steps_.emplace_back();
    const auto members = c == '[' ? read_brackets(pattern, ignores_case) : std::nullopt;
    if (c == '*' || c == '?' || members) {
      step = {members.value_or(~std::bitset<256>()), c == '*'};
      is_literal_ = false;
      counts_characters_ |= c != '*';
    } else {
      const bool quoted = c == '\\' && !pattern.empty();
      literal_ += quoted ? std::exchange(pattern, pattern.substr(1))[0] : c;
      step.accepts.set(static_cast<unsigned char>(literal_.back()));
      if (ignores_case) add_other_case(step.accepts);
    }
  }
}

std::optional<std::size_t> Pattern::prefix(std::string_view text, bool longest) const {
  return match(text, longest, false);
}

std::optional<std::size_t> Pattern::suffix(std::string_view text, bool longest) const {
  return match(text, longest, true);
}

std::optional<std::size_t> Pattern::match(std::string_view text, bool longest,
                                          bool backwards) const {
  const auto size = steps_.size();
  const auto step = [&](std::size_t i) -> const Step& {
    return steps_[backwards ? size - 1 - i : i];
  };
  // The numbers of steps that the text so far can have passed, in rising order.
  std::vector<std::size_t> passed;
  std::vector<std::size_t> before;
  const auto reach = [&](std::size_t i) {
    for (bool more = true; more; more = i < size && step(i++).repeats) {
      if (passed.empty() || passed.back() < i) passed.push_back(i);
      shell_.process->count_work(1);
    }
  };
  reach(0);
  std::optional<std::size_t> length;
  for (std::size_t taken = 0; !passed.empty(); ++taken) {
    if (passed.back() == size) length = taken;
    if (taken == text.size() || (length && !longest)) break;
    const auto c = text.substr(backwards ? text.size() - 1 - taken : taken, 1);
    if (counts_characters_) require_bytes(shell_, c);
    before.swap(passed);
    passed.clear();
    for (const auto i : before) {
      if (i < size && step(i).accepts[static_cast<unsigned char>(c[0])]) {
        reach(step(i).repeats ? i : i + 1);
      }
    }
  }
  return length;
}

Words matching_paths(Shell& shell, std::string_view pattern) {
  Words found;
  add_matches(shell, "", pattern, found);
  std::sort(found.begin(), found.end());
  return found;
}

}  // namespace misfire::guest::shell
