#include "misfire/scenario_world.hpp"

#include <nlohmann/json.hpp>

#include "harness/base/time.hpp"

namespace misfire {
namespace {

// Without the keys that say nothing.
nlohmann::json with_only_given(nlohmann::json object) {
  for (auto entry = object.begin(); entry != object.end();) {
    const bool is_blank = entry->empty() || *entry == "" || *entry == false;
    entry = is_blank ? object.erase(entry) : std::next(entry);
  }
  return object;
}

nlohmann::json json_of(const ScenarioWorld::Rule& rule) {
  return with_only_given(
      {{"match", rule.match},
       {"image", rule.image},
       {"stdout", rule.output},
       {"stderr", rule.error_output},
       {"exit", rule.exit},
       {"takes", rule.takes == Duration::max() ? "forever" : format_duration(rule.takes)},
       {"files", rule.files},
       {"repeatable", rule.repeatable},
       {"optional", rule.optional},
       {"one_command", rule.one_command},
       {"ignores_term", rule.ignores_term},
       {"missing", rule.missing}});
}

nlohmann::json json_of(const ScenarioWorld::Container& container) {
  auto object = with_only_given({{"name", container.name},
                                 {"image", container.image},
                                 {"labels", container.labels},
                                 {"files", container.files},
                                 {"restarts", container.restarts}});
  object["running"] = container.running;
  return object;
}

}  // namespace

std::string ScenarioWorld::scenario(const std::string& expect) const {
  auto world =
      with_only_given({{"files", files}, {"missing_images", missing_images}, {"hosts", hosts}});
  for (const auto& rule : commands) world["commands"].push_back(json_of(rule));
  if (containers) {
    auto& list = world["containers"] = nlohmann::json::array();
    for (const auto& container : *containers) list.push_back(json_of(container));
  }
  return R"({"misfire": 1, "world": )" + world.dump() + R"(, "expect": )" + expect + "}";
}

}  // namespace misfire
