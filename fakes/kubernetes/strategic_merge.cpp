// A merge patch that also merges some lists, item by item, and that obeys keys such as "$patch".
#include <algorithm>

#include "fakes/kubernetes/patch.hpp"
#include "fakes/kubernetes/status.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

constexpr std::string_view order_directive = "$setElementOrder/";
constexpr std::string_view removal_directive = "$deleteFromPrimitiveList/";

struct MergedList {
  std::string_view name;
  std::string_view key;  // Tells its items apart. Empty if they are strings.

  const Json& identity(const Json& item) const { return at(item, key); }
  std::size_t find(const Json& list, const Json& item) const {
    const auto is_it = [&](const Json& other) { return identity(other) == identity(item); };
    return std::distance(list.begin(), std::find_if(list.begin(), list.end(), is_it));
  }
  bool has(const Json& list, const Json& item) const { return find(list, item) < list.size(); }
};

// Any other list is replaced whole.
constexpr MergedList merged_lists[] = {
    {"ownerReferences", "uid"},
    {"finalizers", ""},
    {"containers", "name"},
    {"initContainers", "name"},
    {"env", "name"},
    {"volumes", "name"},
    {"ports", "containerPort"},
    {"volumeMounts", "mountPath"},
    {"hostAliases", "ip"},
    {"imagePullSecrets", "name"},
};

const MergedList* merged_list(std::string_view name) {
  const auto* found = std::ranges::find(merged_lists, name, &MergedList::name);
  return found == std::end(merged_lists) ? nullptr : found;
}

// Merging compares each item with every other.
void check_length(std::size_t items) {
  constexpr std::size_t most_items = 500;
  if (items > most_items) throw NotModelled("a strategic patch of so long a list");
}

// The items that `order` names come in that order, and each other one stays ahead of those that
// followed it before. So a new item comes first, unless the patch puts it after an old one.
Json in_order(const MergedList& how, const Json& items, const Json& order, const Json& before) {
  auto named = Json::array();
  for (const auto& name : order) {
    if (how.has(items, name) && !how.has(named, name))
      named.push_back(items[how.find(items, name)]);
  }
  auto result = Json::array();
  auto next = named.begin();
  for (const auto& item : items) {
    if (how.has(named, item)) continue;
    while (next != named.end() &&
           (!how.has(before, *next) || how.find(before, *next) < how.find(before, item)))
      result.push_back(*next++);
    result.push_back(item);
  }
  result.insert(result.end(), next, named.end());
  return result;
}

// The items that a patch brings must be in its order, and in that order.
void check_order(const MergedList& how, const Json& patch, const Json& order) {
  std::size_t last = 0;
  for (const auto& item : patch) {
    if (order.empty() || item.contains("$patch")) continue;
    if (!how.has(order, item) || how.find(order, item) < last)
      throw ApiError(500,
                     concat({"the patch of ", how.name, " does not fit its $setElementOrder"}));
    last = how.find(order, item);
  }
}

void merge_list(const MergedList& how, Json& list, const Json& patch, const Json& order) {
  check_length(list.size() + patch.size() + order.size());
  check_order(how, patch, order);
  if (has_item(patch, {{"$patch", "replace"}})) list.clear();
  const auto before = list;
  for (const auto& item : patch) {
    if (item.is_object() == how.key.empty())
      throw ApiError(500, concat({"an item of ", how.name, " has the wrong type"}));
    const auto directive = text_at(item, "$patch");
    if (directive == "replace") continue;
    if (how.identity(item).is_null())
      throw ApiError(500, concat({"an item of ", how.name, " lacks its merge key ", how.key}));
    const auto index = how.find(list, item);
    if (directive == "delete") {
      if (index < list.size()) list.erase(index);
    } else if (item.is_object()) {
      merge_strategically(list[index], item);
    } else {
      list[index] = item;
    }
  }
  list = in_order(how, list, order.is_array() ? order : patch, before);
}

void merge_member(Json& object, const std::string& name, const Json& value, const Json& order) {
  const auto* how = merged_list(name);
  if (value.is_null()) {
    object.erase(name);
  } else if (value.is_object()) {
    // With nothing to act on, a directive is dropped together with its map.
    if (object.contains(name) || !value.contains("$patch"))
      merge_strategically(object[name], value);
  } else if (value.is_array() && how != nullptr) {
    if (!object[name].is_array()) object[name] = Json::array();
    merge_list(*how, object[name], value, order);
  } else {
    object[name] = value;
  }
}

void erase_members(Json& value, const std::function<bool(const Json&)>& goes) {
  if (value.is_array()) std::erase_if(value.get_ref<Json::array_t&>(), goes);
  if (value.is_object())
    std::erase_if(value.get_ref<Json::object_t&>(), [&](auto& one) { return goes(one.first); });
}

void retain_keys(Json& object, const Json& patch, const Json& keys) {
  for (const auto& entry : patch.items()) {
    if (!entry.key().starts_with('$') && !entry.value().is_null() && !has_item(keys, entry.key()))
      throw HttpError(400, "the patch sets a key that $retainKeys lacks");
  }
  erase_members(object, [&](const Json& key) { return !has_item(keys, key); });
}

}  // namespace

void merge_strategically(Json& object, const Json& patch) {
  const auto& directive = member(patch, "$patch");
  if (!directive.is_null() && directive != "replace" && directive != "delete")
    throw ApiError(500, "unknown patch type: " + to_wire(directive));
  if (!object.is_object() || !directive.is_null()) object = Json::object();
  if (directive == "delete") return;
  for (const auto& entry : patch.items()) {
    const auto& name = entry.key();
    const auto& value = entry.value();
    if (name.starts_with('$')) check_length(value.size());
    if (name == "$retainKeys") {
      retain_keys(object, patch, value);
    } else if (name.starts_with(removal_directive)) {
      if (const auto list = object.find(name.substr(removal_directive.size()));
          list != object.end())
        erase_members(*list, [&](const Json& item) { return has_item(value, item); });
    } else if (name.starts_with(order_directive)) {
      const auto list = name.substr(order_directive.size());
      if (merged_list(list) != nullptr && !patch.contains(list))
        merge_member(object, list, Json::array(), value);
    } else if (name != "$patch") {
      merge_member(object, name, value, member(patch, concat({order_directive, name})));
    }
  }
}

}  // namespace misfire::vm::kubernetes
