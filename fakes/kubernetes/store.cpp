#include "fakes/kubernetes/store.hpp"

#include <utility>

#include "fakes/kubernetes/status.hpp"
#include "harness/base/time.hpp"

namespace misfire::vm::kubernetes {
namespace {

// How often an API server has etcd compacted.
constexpr Duration history_kept = std::chrono::minutes(5);
constexpr Duration other_changes_every = std::chrono::milliseconds(100);

}  // namespace

Store::Store(WorldView& world)
    : world_(world),
      uids_(world.seed(), "kubernetes uids"),
      names_(world.seed(), "kubernetes names"),
      first_version_(1'000'000 + static_cast<std::int64_t>(uids_.below(1'000'000))) {}

Object Store::find(const Key& key) const {
  const auto found = objects_.find(key);
  return found == objects_.end() ? nullptr : found->second;
}

Object Store::get(const Key& key) const {
  if (auto object = find(key)) return object;
  throw ApiError::not_found(key);
}

Object Store::add(const Key& key, Json object) {
  auto uid = uids_.text(36);
  for (const int dash : {8, 13, 18, 23}) uid[dash] = '-';
  uid[14] = '4';
  uid[19] = '8';
  object["kind"] = key.kind->name;
  object["apiVersion"] = key.kind->api_version();
  auto& metadata = object["metadata"];
  metadata["name"] = key.name;
  metadata["namespace"] = key.space;
  metadata["uid"] = world_.record().issue(uid);
  metadata["creationTimestamp"] = timestamp();
  return commit(key, std::move(object), /*erased=*/false);
}

Object Store::update(const Key& key, const std::function<void(Json&)>& edit) {
  auto before = get(key);
  auto after = *before;
  edit(after);
  return after == *before ? before : commit(key, std::move(after), /*erased=*/false);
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
  history_.clear();
}

std::string Store::timestamp(Duration ahead) const {
  return world_.record().issue(rfc3339(world_.now() + ahead));
}

std::string Store::generate_name(std::string_view prefix) {
  constexpr std::size_t longest_prefix = 58;
  return world_.record().issue(std::string(prefix.substr(0, longest_prefix)) +
                               names_.text(5, "bcdfghjklmnpqrstvwxz2456789"));
}

}  // namespace misfire::vm::kubernetes
