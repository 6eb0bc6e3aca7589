#include "fakes/docker/dockerfile/image_config.hpp"

#include <algorithm>

namespace misfire::docker {
namespace {

// As Go has it: missing, or its type's zero.
bool is_left_open(const Json& config, const std::string& key) {
  const auto found = config.find(key);
  return found == config.end() || found->empty() || *found == "" || *found == 0;
}

void inherit_key(Json& own, const Json& inherited, const std::string& key) {
  if (is_left_open(own, key) && !is_left_open(inherited, key)) own[key] = inherited[key];
}

}  // namespace

Words::const_iterator find_variable(const Words& variables, std::string_view name) {
  return std::ranges::find_if(variables, [&](std::string_view variable) {
    return variable.substr(0, variable.find('=')) == name;
  });
}

Json merged_config(Json own, const Json& inherited) {
  for (const auto* key : {"User", "WorkingDir", "StopSignal"}) inherit_key(own, inherited, key);
  for (const auto* key : {"Labels", "ExposedPorts", "Volumes"}) {
    if (is_left_open(inherited, key)) continue;
    auto all = field<Json::object_t>(inherited, key);
    for (auto& [name, value] : field<Json::object_t>(own, key)) all[name] = std::move(value);
    own[key] = std::move(all);
  }
  auto variables = field<Words>(own, "Env");
  for (const auto& variable : field<Words>(inherited, "Env")) {
    if (find_variable(variables, variable.substr(0, variable.find('='))) == variables.end())
      variables.push_back(variable);
  }
  if (!variables.empty()) own["Env"] = variables;
  if (is_left_open(own, "Entrypoint")) {
    inherit_key(own, inherited, "Cmd");
    // An empty list, unlike null, asks for none.
    if (!field<Json>(own, "Entrypoint").is_array()) inherit_key(own, inherited, "Entrypoint");
  }
  if (is_left_open(inherited, "Healthcheck")) return own;
  Json check = field<Json::object_t>(own, "Healthcheck");
  const Json other = field<Json::object_t>(inherited, "Healthcheck");
  for (const auto& setting : other.items()) inherit_key(check, other, setting.key());
  own["Healthcheck"] = std::move(check);
  return own;
}

}  // namespace misfire::docker
