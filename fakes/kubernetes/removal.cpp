// Deleting an object, and telling the ledger when a client has cleaned up.
#include <algorithm>

#include "fakes/kubernetes/cluster.hpp"

namespace misfire::vm::kubernetes {
namespace {

Propagation usual_propagation(const Key& key, const Json& object) {
  // For the sake of old clients, a Job leaves its pods behind unless it is told otherwise.
  return propagation_asked_by(object).value_or(key.kind == &job_kind ? Propagation::orphan
                                                                     : Propagation::background);
}

// A finalizer is how the garbage collector is told.
void set_propagation(Json& object, Propagation propagation) {
  for (const auto& [name, meaning] : {std::pair(orphan_finalizer, Propagation::orphan),
                                      std::pair(foreground_finalizer, Propagation::foreground)}) {
    if (propagation != meaning) {
      drop_finalizer(object, name);
    } else if (!has_finalizer(object, name)) {
      object["metadata"]["finalizers"].push_back(name);
    }
  }
}

// No controller of the cluster will remove a finalizer that a client put there.
bool waits_for_a_client(Json object) {
  for (const char* name : {orphan_finalizer, foreground_finalizer, job_finalizer})
    drop_finalizer(object, name);
  return !at(object, "metadata.finalizers").empty();
}

}  // namespace

std::optional<Propagation> propagation_asked_by(const Json& object) {
  if (has_finalizer(object, orphan_finalizer)) return Propagation::orphan;
  if (has_finalizer(object, foreground_finalizer)) return Propagation::foreground;
  return std::nullopt;
}

Object Cluster::remove(const Key& key, const Removal& removal) {
  auto last = start_removal(key, removal);
  collect_garbage();
  return last;
}

Object Cluster::start_removal(const Key& key, const Removal& removal) {
  auto object = *get(key);
  set_propagation(object, removal.propagation.value_or(usual_propagation(key, object)));
  auto* pod = key.kind == &pod_kind ? latest_pods_.at(key) : nullptr;
  if (pod == nullptr && at(object, "metadata.finalizers").empty()) return store_.erase(key);
  const auto grace = pod != nullptr ? pod->grace_period(removal.grace) : Duration::zero();
  // A grace period that has begun can only be shortened.
  const auto begun = seconds_at(object, "metadata.deletionGracePeriodSeconds");
  if (begun > Duration::zero() && (!removal.grace || grace >= begun)) return store_.get(key);
  store_.mark_as_deleted(object, grace);
  auto marked = store_.update(key, [&](Json& stored) { stored = object; });
  if (pod != nullptr) pod->terminate(grace);
  return marked;
}

void Cluster::note_clean_ups() {
  std::erase_if(held_, [&](const Held& held) {
    if (!is_cleaned_up(held)) return false;
    context_.world.record().removed(held.resource);
    return true;
  });
}

// True as soon as the cluster will do the rest by itself. A Job counts until its pods go too.
bool Cluster::is_cleaned_up(const Held& held) const {
  const auto stored = find_again(held.key, *held.object);
  if (stored && !is_being_deleted(*stored)) {
    return seconds_at(*stored, "spec.ttlSecondsAfterFinished") && job_has_finished(*stored) &&
           !waits_for_a_client(*stored);
  }
  if (stored && waits_for_a_client(*stored)) return false;
  return std::ranges::none_of(store_.objects(), [&](const auto& entry) {
    return entry.first.kind == &pod_kind && !is_being_deleted(*entry.second) &&
           member(at(*entry.second, "metadata.labels"), job_uid_label) ==
               at(*held.object, "metadata.uid");
  });
}

}  // namespace misfire::vm::kubernetes
