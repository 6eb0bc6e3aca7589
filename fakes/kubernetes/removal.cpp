// Deleting objects and what they own, and telling the ledger when a client has cleaned up.
#include <algorithm>

#include "fakes/kubernetes/cluster.hpp"

namespace misfire::vm::kubernetes {
namespace {

// The garbage collector takes this long to see to the finalizer, and the name is taken meanwhile.
constexpr std::chrono::milliseconds time_to_orphan(400);

std::vector<Key> dependents_of(const Store& store, const Json& owner) {
  const auto uid = text_at(owner, "metadata.uid");
  std::vector<Key> keys;
  for (const auto& [key, object] : store.objects()) {
    if (is_owned_by(*object, uid)) keys.push_back(key);
  }
  return keys;
}

void disown(Json& object, const Json& owner) {
  auto& owners = object["metadata"]["ownerReferences"].get_ref<Json::array_t&>();
  std::erase_if(owners,
                [&](const Json& one) { return at(one, "uid") == at(owner, "metadata.uid"); });
  if (owners.empty()) object["metadata"].erase("ownerReferences");
}

}  // namespace

Object Cluster::remove(const Key& key, const Removal& removal) {
  auto last = start_removal(key, removal);
  collect_garbage();
  return last;
}

Object Cluster::start_removal(const Key& key, const Removal& removal) {
  const auto object = get(key);
  if (removal.propagation == Propagation::orphan) {
    for (const auto& dependent : dependents_of(store_, *object))
      store_.update(dependent, [&](Json& owned) { disown(owned, *object); });
  }
  if (removal.propagation == Propagation::foreground)
    deleted_uids_.insert(text_at(*object, "metadata.uid"));
  if (key.kind == &pod_kind) return latest_pods_.at(key)->remove(removal.grace);
  if (removal.propagation == Propagation::background) return store_.erase(key);
  if (is_being_deleted(*object)) return store_.get(key);
  const bool orphans = removal.propagation == Propagation::orphan;
  if (orphans) {
    context_.world.scheduler().after(time_to_orphan, [this, key, object = Json(*object)] {
      if (find_again(key, object)) store_.erase(key);
    });
  }
  return store_.update(key, [&](Json& marked) {
    marked["metadata"]["deletionTimestamp"] = store_.timestamp();
    marked["metadata"]["finalizers"] = Json::array({orphans ? "orphan" : "foregroundDeletion"});
  });
}

void Cluster::collect_garbage() {
  collection_is_due_ = false;
  const auto is_deleted = [&](const Json& owner) {
    return deleted_uids_.contains(text_at(owner, "uid"));
  };
  for (const auto& [key, object] : std::map(store_.objects())) {
    const auto& owners = at(*object, "metadata.ownerReferences");
    if (is_being_deleted(*object)) {
      const bool waits_for_dependents =
          at(*object, "metadata.finalizers") == Json::array({"foregroundDeletion"});
      if (key.kind != &pod_kind && waits_for_dependents && dependents_of(store_, *object).empty())
        store_.erase(key);
    } else if (!owners.empty() && std::all_of(owners.begin(), owners.end(), is_deleted)) {
      start_removal(key, {});
    }
  }
  std::erase_if(held_, [&](const Held& held) {
    if (!is_cleaned_up(held)) return false;
    context_.world.record().removed(held.resource);
    return true;
  });
}

// True as soon as the cluster will do the rest by itself. A Job counts until its pods go too.
bool Cluster::is_cleaned_up(const Held& held) const {
  const auto stored = find_again(held.key, *held.object);
  if (stored && !is_being_deleted(*stored))
    return seconds_at(*stored, "spec.ttlSecondsAfterFinished") && job_state(*stored) != "Running";
  return std::ranges::none_of(store_.objects(), [&](const auto& entry) {
    const auto& labels = at(*entry.second, "metadata.labels");
    return entry.first.kind == &pod_kind && !is_being_deleted(*entry.second) &&
           labels.contains(job_uid_label) &&
           labels[job_uid_label] == at(*held.object, "metadata.uid");
  });
}

}  // namespace misfire::vm::kubernetes
