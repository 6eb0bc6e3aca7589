#include "harness/clients/process/placeholders.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"

namespace misfire {
namespace {

using OnUnknown = std::function<void(std::string_view name)>;

std::string_view leading_variable_name(std::string_view text) {
  const auto name = text.substr(0, text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"));
  return name.empty() || name.front() <= '9' ? "" : name;
}

std::string filled(std::string_view text, const Fields& variables, const OnUnknown& on_unknown) {
  std::string result;
  while (!text.empty()) {
    const bool is_quoted = text.starts_with("{{");
    const std::size_t opening = is_quoted || text.starts_with("${") ? 2 : 1;
    const std::string_view closing = is_quoted ? "}}" : text[opening - 1] == '{' ? "}" : "";
    const auto name =
        text[0] == '$' || text[0] == '{' ? leading_variable_name(text.substr(opening)) : "";
    const bool is_whole = !name.empty() && text.substr(opening + name.size()).starts_with(closing);
    const auto known = std::ranges::find(variables, name, &Fields::value_type::first);
    if (is_whole && (is_quoted || known != variables.end())) {
      result += is_quoted ? concat({"{", name, "}"}) : known->second;
      text.remove_prefix(opening + name.size() + closing.size());
      continue;
    }
    if (is_whole && !closing.empty()) on_unknown(name);
    result += text[0];
    text.remove_prefix(1);
  }
  return result;
}

}  // namespace

std::string fill_placeholders(std::string_view text, const Fields& variables) {
  return filled(text, variables, [](std::string_view) {});
}

Fields with_environment(Fields variables, const Program& program) {
  auto known = variables;
  if (program.service) known.emplace_back("PORT", std::to_string(service_port));
  for (const auto& entry : program.environment) {
    auto value = filled(entry.second, known, [&](std::string_view unknown) {
      std::vector<std::string> names;
      for (const auto& variable : known) names.push_back(variable.first);
      throw InputError(fmt::format("env.{}: {} (for the text itself, write {{{{{}}}}})",
                                   entry.first, unknown_name("placeholder", unknown, names),
                                   unknown));
    });
    std::erase_if(variables, [&](const auto& variable) { return variable.first == entry.first; });
    variables.emplace_back(entry.first, std::move(value));
  }
  return variables;
}

}  // namespace misfire
