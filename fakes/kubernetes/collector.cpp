// The garbage collector: it deletes what has lost its owners, and sees to its own two finalizers.
#include <algorithm>

#include "fakes/kubernetes/cluster.hpp"

namespace misfire::vm::kubernetes {
namespace {

// It takes this long to see to a finalizer, and the object's name is taken meanwhile.
constexpr std::chrono::milliseconds time_to_finalize(400);

bool is_deleted_with(const Json& object, const char* finalizer) {
  return is_being_deleted(object) && has_finalizer(object, finalizer);
}

struct Dependent {
  Key key;
  bool blocks_owner = false;
};

std::vector<Dependent> dependents_of(const Store& store, const Json& owner) {
  std::vector<Dependent> dependents;
  for (const auto& [key, object] : store.objects()) {
    for (const auto& reference : at(*object, "metadata.ownerReferences")) {
      if (at(reference, "uid") == at(owner, "metadata.uid"))
        dependents.push_back({key, flag_at(reference, "blockOwnerDeletion")});
    }
  }
  return dependents;
}

void disown(Store& store, const Key& key, const Json& uids) {
  store.update(key, [&](Json& object) {
    erase_from_metadata(object, "ownerReferences",
                        [&](const Json& owner) { return has_item(uids, at(owner, "uid")); });
  });
}

void unblock_owners(Json& object) {
  for (auto& owner : object["metadata"]["ownerReferences"]) {
    if (flag_at(owner, "blockOwnerDeletion")) owner["blockOwnerDeletion"] = false;
  }
}

}  // namespace

void Cluster::notice_for_collector(const Change& change) {
  const auto& object = *change.after;
  auto& scheduler = context_.world.scheduler();
  if ((is_deleted_with(object, orphan_finalizer) ||
       is_deleted_with(object, foreground_finalizer)) &&
      finalize_at_.emplace(text_at(object, "metadata.uid"), scheduler.now() + time_to_finalize)
          .second)
    scheduler.after(time_to_finalize, [this] { collect_garbage(); });
  const auto& owners = at(object, "metadata.ownerReferences");
  const bool has_other_owners =
      change.before ? owners != at(*change.before, "metadata.ownerReferences") : !owners.empty();
  const bool may_matter =
      change.erased || has_other_owners || is_being_deleted(object) || change.key.kind == &job_kind;
  if (may_matter && !std::exchange(collection_is_due_, true))
    scheduler.soon([this] { collect_garbage(); });
}

void Cluster::collect_garbage() {
  collection_is_due_ = false;
  for (auto& job : jobs_) job.let_go_if_deleted();
  for (const auto& [key, earlier] : std::map(store_.objects())) {
    const auto object = store_.find(key);
    if (object)
      is_being_deleted(*object) ? finalize(key, *object) : collect_if_unowned(key, *object);
  }
  note_clean_ups();
}

void Cluster::finalize(const Key& key, const Json& object) {
  const auto due = finalize_at_.find(text_at(object, "metadata.uid"));
  if (due == finalize_at_.end() || due->second > context_.world.now()) return;
  const auto dependents = dependents_of(store_, object);
  if (has_finalizer(object, orphan_finalizer)) {
    for (const auto& dependent : dependents)
      disown(store_, dependent.key, Json::array({at(object, "metadata.uid")}));
  } else if (std::ranges::any_of(dependents, &Dependent::blocks_owner)) {
    return;
  }
  store_.update(key, [](Json& done) {
    for (const char* name : {orphan_finalizer, foreground_finalizer}) drop_finalizer(done, name);
  });
}

void Cluster::collect_if_unowned(const Key& key, const Json& object) {
  const auto& references = at(object, "metadata.ownerReferences");
  auto lost = Json::array();
  bool is_awaited = false;
  for (const auto& reference : references) {
    const auto* kind = std::ranges::find_if(
        stored_kinds, [&](const Kind* one) { return is_of_kind(reference, *one); });
    // It leaves alone an owner that it cannot look up.
    if (kind == std::end(stored_kinds)) continue;
    const Key owner_key{*kind, key.space, text_at(reference, "name")};
    const auto owner = store_.find(owner_key);
    const bool exists = owner && at(*owner, "metadata.uid") == at(reference, "uid");
    const bool waits = exists && is_deleted_with(*owner, foreground_finalizer);
    is_awaited = is_awaited || waits;
    if (waits || (!exists && !would_assume(owner_key))) lost.push_back(at(reference, "uid"));
  }
  if (lost.empty()) return;
  if (lost.size() < references.size()) return disown(store_, key, lost);
  const auto dependents = is_awaited ? dependents_of(store_, object) : std::vector<Dependent>{};
  // If a dependent is waiting too, they may be waiting for each other.
  if (std::ranges::any_of(dependents, [&](const Dependent& one) {
        return is_deleted_with(*store_.get(one.key), foreground_finalizer);
      }))
    store_.update(key, unblock_owners);
  start_removal(key,
                {dependents.empty() ? propagation_asked_by(object).value_or(Propagation::background)
                                    : Propagation::foreground});
}

}  // namespace misfire::vm::kubernetes
