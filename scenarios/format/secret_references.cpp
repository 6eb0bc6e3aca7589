#include "scenarios/format/secret_references.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "harness/base/strings.hpp"
#include "harness/sim/random.hpp"

namespace misfire {
namespace {

constexpr std::string_view reference_opening = "{secret:";
constexpr std::int64_t longest_stand_in = 65536;

bool is_a_variable_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char letter) {
    return is_letter_or_digit(letter) || letter == '_';
  });
}

std::string_view value_in_environment(std::string_view name) {
  const char* value = std::getenv(std::string(name).c_str());
  return value == nullptr ? "" : value;
}

// It has the size of the value that it stands for, since a fault may cut at a byte.
std::string stand_in_for(std::string_view name, std::size_t size) {
  std::string value = "x0";
  for (auto hash = stable_hash(name); value.size() < size; hash = stable_hash(name, hash))
    value += fmt::format("{:016x}", hash);
  return value.substr(0, size);
}

class Referrer {
 public:
  explicit Referrer(const Secrets& secrets) : secrets_(secrets) {}

  // In the words of a command line and in variables, a name gives even a short value away.
  void in_settings(Tree& settings) {
    std::string flag;
    for (auto& [key, value] : settings.items()) {
      if (value.is_structured()) continue;
      const auto text = value.is_string() ? value.get<std::string>() : value.dump();
      const auto name = settings.is_object() ? key : flag;
      flag = text.starts_with('-') && !contains(text, "=") ? text : "";
      if ((settings.is_object() || !text.starts_with('-')) && names_a_credential(name) &&
          may_be_a_credential(text) && !contains(text, reference_opening) &&
          (!value.is_string() || secrets_.find_whole(text).empty()))
        value = reference_to(text);
    }
  }

  void everywhere_in(Tree& node, std::string_view key) {
    const bool holds_globs = key == "match" || key == "ignore" || key == "ignore_files";
    if (node.is_string()) {
      const auto text = node.get<std::string>();
      node = holds_globs ? secrets_.hide_in_glob(text) : with_references(text);
    } else if (node.is_array()) {
      keep_rules_apart(node);
      for (auto& item : node) everywhere_in(item, key);
    } else if (node.is_object()) {
      auto renamed = Tree::object();
      for (auto& [name, value] : node.items()) {
        everywhere_in(value, name);
        renamed[with_references(name)] = std::move(value);
      }
      node = std::move(renamed);
    }
  }

 private:
  // With * for their credentials, the first of two such rules would answer for both.
  void keep_rules_apart(Tree& rules) {
    std::map<std::string, std::vector<Tree*>> by_glob;
    for (auto& rule : rules) {
      if (rule.is_object() && part(rule, "match").is_string())
        by_glob[secrets_.hide_in_glob(rule["match"].get<std::string>())].push_back(&rule["match"]);
    }
    for (const auto& [glob, matches] : by_glob) {
      if (matches.size() == 1) continue;
      for (auto* match : matches) *match = with_references(match->get<std::string>());
    }
  }

  std::string with_references(std::string_view text) {
    std::string result;
    std::size_t done = 0;
    for (const auto span : secrets_.find_whole(text)) {
      if (contains(span.in(text), reference_opening)) continue;
      result.append(text.substr(done, span.begin - done)).append(reference_to(span.in(text)));
      done = span.end;
    }
    return result.append(text.substr(done));
  }

  std::string reference_to(std::string_view value) {
    const auto [entry, is_new] = names_.try_emplace(std::string(value));
    if (is_new) entry->second = name_for(value);
    return fmt::format("{}{}:{}}}", reference_opening, entry->second, value.size());
  }

  // Best is a variable that holds it now, and next one that it was given as and that is free.
  std::string name_for(std::string_view value) {
    std::string_view free;
    for (const std::string_view entry : secrets_.list()) {
      const auto name = entry.substr(0, entry.find('='));
      if (entry.substr(name.size() + 1) != value || !is_a_variable_name(name)) continue;
      if (value_in_environment(name) == value) return std::string(name);
      const bool is_taken =
          std::ranges::any_of(names_, [&](const auto& named) { return named.second == name; });
      if (value_in_environment(name).empty() && !is_taken && name != lowercase(name)) free = name;
    }
    while (free.empty()) {
      auto name = fmt::format("MISFIRE_SECRET_{}", ++unnamed_);
      const auto next = secrets_.list().lower_bound(name + '=');
      if (next == secrets_.list().end() || !next->starts_with(name + '=')) return name;
    }
    return std::string(free);
  }

  const Secrets& secrets_;
  std::map<std::string, std::string> names_;  // By value.
  int unnamed_ = 0;
};

}  // namespace

FilledScenario fill_secret_references(std::string_view text, bool reads_environment) {
  FilledScenario filled;
  for (auto at = text.find(reference_opening); at != std::string_view::npos;
       at = text.find(reference_opening)) {
    filled.text += text.substr(0, at);
    text.remove_prefix(at + reference_opening.size());
    const auto closing = text.substr(0, 256).find('}');
    const auto inside = text.substr(0, closing == std::string_view::npos ? 0 : closing);
    const auto name = inside.substr(0, inside.find(':'));
    const auto size =
        name == inside ? 24 : parse_integer(inside.substr(name.size() + 1)).value_or(0);
    // Past the limit, the document's own check refuses the text.
    if (!is_a_variable_name(name) || size < 1 || size > longest_stand_in ||
        filled.text.size() > document_size_limit) {
      filled.text += reference_opening;
      continue;
    }
    text.remove_prefix(inside.size() + 1);
    std::string value(reads_environment ? value_in_environment(name) : "");
    if (value.empty()) {
      value = stand_in_for(name, static_cast<std::size_t>(size));
      filled.stand_ins.emplace(name);
    }
    const auto quoted = Tree(value).dump(-1, ' ', false, Tree::error_handler_t::replace);
    filled.text += quoted.substr(1, quoted.size() - 2);
    filled.secrets.insert(concat({name, "=", value}));
  }
  filled.text += text;
  return filled;
}

void refer_to_secrets(Tree& scenario, const Secrets& secrets) {
  Referrer referrer(secrets);
  for (const char* key : {"client", "env"}) {
    if (scenario.contains(key)) referrer.in_settings(scenario[key]);
  }
  if (scenario.contains("service")) {
    referrer.in_settings(scenario["service"]["command"]);
    referrer.everywhere_in(scenario["service"]["command"], "command");
  }
  for (const char* key : {"client", "test", "env", "world", "answer", "expect"}) {
    if (scenario.contains(key)) referrer.everywhere_in(scenario[key], key);
  }
}

}  // namespace misfire
