// What the API server refuses in the fields that say where a pod may run.
#include <algorithm>

#include "fakes/kubernetes/validation.hpp"

namespace misfire::vm::kubernetes {
namespace {

constexpr const char* must_hold = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr const char* should_hold = "preferredDuringSchedulingIgnoredDuringExecution";

void check_toleration(const Place& toleration) {
  const auto how = toleration["operator"];
  const bool takes_any_value = how.text() == "Exists";
  toleration["key"].spelt_as(spelling::label_key);
  how.one_of("Equal Exists")
      .demand(toleration["key"] || takes_any_value, "must be Exists if there is no key")
      .demand(!toleration["value"] || !takes_any_value, "takes no value");
  how.holding(toleration["value"].value()).spelt_as(spelling::label_value);
  const auto effect = toleration["effect"];
  effect.one_of("NoSchedule PreferNoSchedule NoExecute")
      .demand(!toleration["tolerationSeconds"] || effect.text() == "NoExecute",
              "must be NoExecute if there is a time");
}

void check_expressions(const Place& term, std::string_view operators) {
  for (const auto& expression : term["matchExpressions"].items()) {
    const auto how = expression["operator"].text();
    const auto values = expression["values"];
    expression["key"].holding(expression["key"].text()).spelt_as(spelling::label_key);
    for (const auto& value : values.items()) value.spelt_as(spelling::label_value);
    if (!is_among(how, operators)) {
      expression["operator"].refuse(Flaw::invalid, "is no operator");
    } else if (is_among(how, "In NotIn")) {
      values.required();
    } else if (is_among(how, "Gt Lt")) {
      if (values.value().size() != 1) values.refuse(Flaw::required, "exactly one");
    } else if (values) {
      values.refuse(Flaw::forbidden, "the operator takes none");
    }
  }
}

void check_node_term(const Place& term) {
  check_expressions(term, "In NotIn Exists DoesNotExist Gt Lt");
  for (const auto& field : term["matchFields"].items()) {
    field["key"].demand(field["key"].text() == "metadata.name", "must be metadata.name");
    const bool compares = is_among(field["operator"].text(), "In NotIn");
    field["operator"].demand(compares, "must be In or NotIn");
    if (compares && field["values"].value().size() != 1)
      field["values"].refuse(Flaw::required, "exactly one");
  }
}

void check_label_selector(const Place& selector) {
  check_labels(selector["matchLabels"]);
  check_expressions(selector, "In NotIn Exists DoesNotExist");
}

void check_pod_term(const Place& term) {
  check_label_selector(term["labelSelector"]);
  check_label_selector(term["namespaceSelector"]);
  const auto namespaces = term["namespaces"];
  for (const auto& name : namespaces.value())
    term["namespace"].holding(name).spelt_as(spelling::dns_label);
  const auto key = term["topologyKey"];
  key.required().holding(key.text()).spelt_as(spelling::label_key);
}

void check_preferences(const Place& affinity, const char* field, void (*check)(const Place&)) {
  for (const auto& preference : affinity[should_hold].items()) {
    preference["weight"].holding(preference["weight"].number()).between(1, 100);
    check(preference[field]);
  }
}

void check_affinity(const Place& affinity) {
  if (const auto nodes = affinity["nodeAffinity"][must_hold]) {
    for (const auto& term : nodes["nodeSelectorTerms"].required().items()) check_node_term(term);
  }
  check_preferences(affinity["nodeAffinity"], "preference", check_node_term);
  for (const auto& pods : {affinity["podAffinity"], affinity["podAntiAffinity"]}) {
    for (const auto& term : pods[must_hold].items()) check_pod_term(term);
    check_preferences(pods, "podAffinityTerm", check_pod_term);
  }
}

void check_spreads(const Place& spreads) {
  // The server blames the earlier of two that are alike.
  std::set<std::string> later;
  auto all = spreads.items();
  std::ranges::reverse(all);
  for (const auto& spread : all) {
    spread["maxSkew"].demand(spread["maxSkew"].number() > 0, "must be at least 1");
    const auto key = spread["topologyKey"].required().text();
    const auto otherwise = spread["whenUnsatisfiable"];
    otherwise.holding(otherwise.text()).one_of("DoNotSchedule ScheduleAnyway");
    spread["{topologyKey, whenUnsatisfiable}"]
        .holding(key + ", " + otherwise.text())
        .unique_among(later);
    spread["minDomains"]
        .between(1, INT32_MAX)
        .demand(!spread["minDomains"] || otherwise.text() == "DoNotSchedule",
                "needs DoNotSchedule");
    for (const char* policy : {"nodeAffinityPolicy", "nodeTaintsPolicy"})
      spread[policy].one_of("Honor Ignore");
    check_label_selector(spread["labelSelector"]);
  }
}

}  // namespace

void check_scheduling(const Place& spec) {
  check_labels(spec["nodeSelector"]);
  check_affinity(spec["affinity"]);
  for (const auto& toleration : spec["tolerations"].items()) check_toleration(toleration);
  check_spreads(spec["topologySpreadConstraints"]);
}

}  // namespace misfire::vm::kubernetes
