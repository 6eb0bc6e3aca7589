#include "fakes/kubernetes/object.hpp"

#include <algorithm>
#include <ctime>

#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire::vm::kubernetes {

const Json& member(const Json& object, std::string_view key) {
  static const Json nothing;
  const auto found = object.find(key);
  return found == object.end() ? nothing : *found;
}

const Json& at(const Json& object, std::string_view path) {
  const auto* value = &object;
  for (const auto name : split(path, '.')) value = &member(*value, name);
  return *value;
}

std::string text_at(const Json& object, std::string_view path) {
  const auto& value = at(object, path);
  return value.is_string() ? value.get<std::string>() : "";
}

std::int64_t number_at(const Json& object, std::string_view path, std::int64_t fallback) {
  const auto& value = at(object, path);
  return value.is_number_integer() ? value.get<std::int64_t>() : fallback;
}

bool flag_at(const Json& object, std::string_view path) {
  return at(object, path) == true;
}

std::optional<Duration> seconds_at(const Json& object, std::string_view path) {
  if (at(object, path).is_null()) return std::nullopt;
  return as_seconds(number_at(object, path));
}

Duration as_seconds(std::int64_t count) {
  using namespace std::chrono_literals;
  return std::clamp<std::int64_t>(count, 0, longest_duration / 1s) * 1s;
}

std::optional<Duration> read_time(const std::string& text) {
  std::tm parts{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return std::nullopt;
  std::string fraction;
  if (*rest == '.') {
    for (++rest; *rest >= '0' && *rest <= '9'; ++rest) fraction += *rest;
  }
  fraction.resize(9, '0');
  std::tm zone{};
  rest = strptime(rest, "%z", &zone);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  const std::chrono::seconds whole(
      std::clamp<std::int64_t>(timegm(&parts) - zone.tm_gmtoff, 0, UINT32_MAX));
  return whole - run_epoch + std::chrono::nanoseconds(parse_integer(fraction).value_or(0));
}

bool has_item(const Json& list, const Json& item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

bool is_of_kind(const Json& object, const Kind& kind) {
  return text_at(object, "kind") == kind.name &&
         text_at(object, "apiVersion") == kind.api_version();
}

bool is_being_deleted(const Json& object) {
  return !at(object, "metadata.deletionTimestamp").is_null();
}

bool has_finalizer(const Json& object, std::string_view name) {
  return has_item(at(object, "metadata.finalizers"), name);
}

void erase_from_metadata(Json& object, const char* list,
                         const std::function<bool(const Json&)>& goes) {
  auto& metadata = object["metadata"];
  if (!metadata.contains(list)) return;
  std::erase_if(metadata[list].get_ref<Json::array_t&>(), goes);
  if (metadata[list].empty()) metadata.erase(list);
}

void drop_finalizer(Json& object, std::string_view name) {
  erase_from_metadata(object, "finalizers", [&](const Json& one) { return one == Json(name); });
}

std::vector<Json*> containers_in(Json& spec) {
  std::vector<Json*> containers;
  for (const char* list : {"initContainers", "containers"}) {
    if (!spec.contains(list)) continue;
    for (auto& container : spec[list]) containers.push_back(&container);
  }
  return containers;
}

std::map<std::string, std::string> labels_of_job(const Json& job) {
  const auto uid = text_at(job, "metadata.uid");
  const auto name = text_at(job, "metadata.name");
  return {{job_uid_label, uid},
          {"controller-uid", uid},
          {"batch.kubernetes.io/job-name", name},
          {"job-name", name}};
}

}  // namespace misfire::vm::kubernetes
