#include "fakes/kubernetes/store.hpp"

#include <utility>

#include "fakes/kubernetes/status.hpp"
#include "harness/base/time.hpp"

namespace misfire::vm::kubernetes {
namespace {

// How often an API server has etcd compacted.
constexpr Duration history_kept = std::chrono::minutes(5);
constexpr Duration other_changes_every = std::chrono::milliseconds(100);

std::string draw_uid(Random& random) {
  auto uid = random.text(36);
  for (const int dash : {8, 13, 18, 23}) uid[dash] = '-';
  uid[14] = '4';
  uid[19] = '8';
  return uid;
}

}  // namespace

Store::Store(WorldView& world)
    : world_(world),
      uids_(world.seed(), "kubernetes uids"),
      names_(world.seed(), "kubernetes names"),
      first_version_(1'000'000 + static_cast<std::int64_t>(uids_.below(1'000'000))),
      next_uid_(draw_uid(uids_)) {}

Object Store::find(const Key& key) const {
  const auto found = objects_.find(key);
  return found == objects_.end() ? nullptr : found->second;
}

Object Store::get(const Key& key) const {
  if (auto object = find(key)) return object;
  throw ApiError::not_found(key);
}

std::map<Key, Object> Store::objects_at(std::int64_t version) const {
  if (version < version_at(world_.elapsed() - history_kept))
    throw ApiError(410, "the resource version of the list is too old", "Expired");
  auto objects = objects_;
  for (auto change = history_.rbegin(); change != history_.rend() && change->version > version;
       ++change) {
    objects.erase(change->key);
    if (change->before) objects[change->key] = change->before;
  }
  return objects;
}

Json Store::namespace_named(const std::string& name) const {
  Random random(world_.seed(), "kubernetes namespace " + name);
  auto& record = world_.record();
  return {{"kind", namespace_kind.name},
          {"apiVersion", namespace_kind.api_version()},
          {"metadata",
           {{"name", name},
            {"uid", record.issue(draw_uid(random))},
            {"resourceVersion", record.issue(std::to_string(first_version_))},
            {"creationTimestamp", timestamp(-world_.elapsed())},
            {"labels", {{"kubernetes.io/metadata.name", name}}}}},
          {"spec", {{"finalizers", Json::array({"kubernetes"})}}},
          {"status", {{"phase", "Active"}}}};
}

Object Store::add(const Key& key, Json object) {
  object["kind"] = key.kind->name;
  object["apiVersion"] = key.kind->api_version();
  auto& metadata = object["metadata"];
  metadata["name"] = key.name;
  metadata["namespace"] = key.space;
  metadata["uid"] = world_.record().issue(std::exchange(next_uid_, draw_uid(uids_)));
  metadata["creationTimestamp"] = timestamp();
  return commit(key, std::move(object), /*erased=*/false);
}

Object Store::update(const Key& key, const std::function<void(Json&)>& edit) {
  auto before = get(key);
  auto after = *before;
  edit(after);
  if (after == *before) return before;
  constexpr std::string_view grace = "metadata.deletionGracePeriodSeconds";
  if (at(after, grace) != 0 || !at(after, "metadata.finalizers").empty())
    return commit(key, std::move(after), /*erased=*/false);
  // A watcher sees the grace end, but never sees the last finalizer go.
  if (at(*before, grace) != 0) commit(key, after, /*erased=*/false);
  after["metadata"]["resourceVersion"] = at(*erase(key), "metadata.resourceVersion");
  return std::make_shared<const Json>(std::move(after));
}

Object Store::erase(const Key& key) {
  return commit(key, *get(key), /*erased=*/true);
}

Object Store::commit(const Key& key, Json object, bool erased) {
  last_version_ = version() + 1;
  object["metadata"]["resourceVersion"] = world_.record().issue(std::to_string(last_version_));
  world_.record().count_data(to_wire(object).size());
  const Change change{last_version_, key, find(key),
                      std::make_shared<const Json>(std::move(object)), erased};
  if (erased) {
    objects_.erase(key);
  } else {
    objects_[key] = change.after;
  }
  history_.push_back(change);
  for (auto& listener : std::exchange(listeners_, {})) {
    if (listener(change)) listeners_.push_back(std::move(listener));
  }
  return change.after;
}

std::int64_t Store::version_at(Duration elapsed) const {
  return first_version_ + elapsed / other_changes_every;
}

std::int64_t Store::version() const {
  return std::max(last_version_, version_at(world_.elapsed()));
}

std::int64_t Store::oldest_version() const {
  return std::max(forgotten_before_, version_at(world_.elapsed() - history_kept));
}

void Store::forget_history() {
  forgotten_before_ = last_version_ = version() + 1;
}

std::string Store::timestamp(Duration ahead) const {
  return world_.record().issue(rfc3339(world_.now() + ahead));
}

void Store::mark_as_deleted(Json& object, Duration grace) const {
  if (seconds_at(object, "metadata.deletionGracePeriodSeconds").value_or(Duration::max()) <= grace)
    return;
  auto& metadata = object["metadata"];
  if (const auto generation = number_at(metadata, "generation");
      generation > 0 && generation < INT64_MAX && !is_being_deleted(object))
    metadata["generation"] = generation + 1;
  metadata["deletionGracePeriodSeconds"] = grace / std::chrono::seconds(1);
  metadata["deletionTimestamp"] = timestamp(grace);
}

std::string Store::generate_name(std::string_view prefix) {
  return world_.record().issue(std::string(prefix.substr(0, longest_prefix)) +
                               names_.text(5, "bcdfghjklmnpqrstvwxz2456789"));
}

}  // namespace misfire::vm::kubernetes
