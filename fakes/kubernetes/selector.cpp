#include "fakes/kubernetes/selector.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/kubernetes/spelling.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

// At the commas that are not inside a set.
std::vector<std::string_view> terms_of(std::string_view text) {
  std::vector<std::string_view> terms;
  while (!trim(text).empty()) {
    auto end = text.find_first_of(",(");
    if (end != std::string_view::npos && text[end] == '(') end = text.find(',', text.find(')'));
    terms.push_back(trim(text.substr(0, end)));
    text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  }
  return terms;
}

bool is_selectable(const Kind& kind, std::string_view field) {
  if (field == "metadata.name" || field == "metadata.namespace" || &kind == &event_kind)
    return true;
  if (&kind == &secret_kind) return field == "type";
  return &kind == &pod_kind && (field == "status.phase" || field == "status.podIP" ||
                                field == "spec.nodeName" || field == "spec.restartPolicy");
}

}  // namespace

Selector::Requirement Selector::read_requirement(std::string_view text) {
  if (text.find_first_of("<>\\") != std::string_view::npos)
    throw NotModelled("the selector " + printable(text));
  const auto malformed = [&] {
    return HttpError(400, fmt::format("unable to parse requirement: {}", text));
  };
  const bool absent = text.starts_with('!');
  auto rest = trim(text.substr(absent ? 1 : 0));
  Requirement requirement{std::string(rest.substr(0, rest.find_first_of("=! ("))), true, absent};
  rest = trim(rest.substr(requirement.name.size()));
  if (requirement.name.empty() || (absent && !rest.empty())) throw malformed();
  if (rest.empty()) return requirement;
  requirement.negated = rest.starts_with("!=") || rest.starts_with("notin");
  for (const std::string_view sign : {"!=", "==", "="}) {
    if (!rest.starts_with(sign)) continue;
    requirement.values.emplace_back(trim(rest.substr(sign.size())));
    return requirement;
  }
  if (!requirement.negated && !rest.starts_with("in")) throw malformed();
  rest = trim(rest.substr(requirement.negated ? 5 : 2));
  if (!rest.starts_with('(') || !rest.ends_with(')')) throw malformed();
  for (const auto value : split(rest.substr(1, rest.size() - 2), ','))
    requirement.values.emplace_back(trim(value));
  if (requirement.values.empty()) requirement.values.emplace_back();
  return requirement;
}

Selector::Selector(Key scope, const Request& request) : scope_(std::move(scope)) {
  const auto labels = request.parameter("labelSelector");
  for (const auto term : terms_of(labels)) {
    const auto& requirement = requirements_.emplace_back(read_requirement(term));
    if (!is_label_key(requirement.name) ||
        !std::ranges::all_of(requirement.values, is_label_value) || trim(labels).ends_with(','))
      throw HttpError(400, fmt::format("unable to parse requirement: {}", term));
  }
  for (const auto term : terms_of(request.parameter("fieldSelector"))) {
    auto& requirement = requirements_.emplace_back(read_requirement(term));
    requirement.is_label = false;
    if (!contains(term, "="))
      throw HttpError(400, fmt::format("invalid selector: can't understand '{}'", term));
    if (!is_selectable(*scope_.kind, requirement.name))
      throw NotModelled(fmt::format("selecting {} by {}", scope_.kind->plural, requirement.name));
  }
}

bool Selector::matches(const Key& key, const Json& object) const {
  const auto& labels = at(object, "metadata.labels");
  const auto holds = [&](const Requirement& wanted) {
    if (wanted.is_label && !labels.contains(wanted.name)) return wanted.negated;
    const auto value =
        wanted.is_label ? labels[wanted.name].get<std::string>() : text_at(object, wanted.name);
    const bool fits = wanted.values.empty() || std::ranges::count(wanted.values, value) > 0;
    return fits != wanted.negated;
  };
  return scope_.covers(key) && std::ranges::all_of(requirements_, holds);
}

}  // namespace misfire::vm::kubernetes
