// The objects of a cluster, their resource versions, and the changes that a watch can replay.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "fakes/kubernetes/kinds.hpp"
#include "fakes/kubernetes/object.hpp"
#include "harness/provider/world_view.hpp"
#include "harness/sim/random.hpp"

namespace misfire::vm::kubernetes {

// One version of an object. It never changes.
using Object = std::shared_ptr<const Json>;

struct Change {
  std::int64_t version = 0;
  Key key;
  Object before;  // Null if the object was added.
  Object after;   // For an erased object, its last state.
  bool erased = false;
};

class Store {
 public:
  // Returns whether it wants further changes. It must make none itself.
  using Listener = std::function<bool(const Change&)>;

  // Of a generated name.
  static constexpr std::size_t longest_prefix = 58;

  explicit Store(WorldView& world);

  const std::map<Key, Object>& objects() const { return objects_; }
  Object find(const Key& key) const;
  // Throws ApiError if there is none.
  Object get(const Key& key) const;

  // As they were. Throws ApiError if that was too long ago.
  std::map<Key, Object> objects_at(std::int64_t version) const;
  // Every namespace exists, and none is stored.
  Json namespace_named(const std::string& name) const;

  const std::string& next_uid() const { return next_uid_; }
  // Gives it that uid and a creation time.
  Object add(const Key& key, Json object);
  // An edit that changes nothing makes no new version. One that leaves a deleted object with no
  // grace and no finalizer erases it.
  Object update(const Key& key, const std::function<void(Json&)>& edit);
  Object erase(const Key& key);

  // The rest of a cluster is never still, so this grows with time alone too.
  std::int64_t version() const;
  // A watch cannot start before this.
  std::int64_t oldest_version() const;
  // As far as watches go. A list reads from etcd, which forgets only with time.
  void forget_history();
  const std::vector<Change>& history() const { return history_; }
  void listen(Listener listener) { listeners_.push_back(std::move(listener)); }

  // The present, as an object's fields have it.
  std::string timestamp(Duration ahead = {}) const;
  // Sets the fields that say so, in an object that is yet to be stored.
  void mark_as_deleted(Json& object, Duration grace) const;
  std::string generate_name(std::string_view prefix);

 private:
  std::int64_t version_at(Duration elapsed) const;
  Object commit(const Key& key, Json object, bool erased);

  WorldView& world_;
  Random uids_;
  Random names_;
  std::int64_t first_version_;
  std::string next_uid_;
  std::int64_t last_version_ = first_version_;
  std::int64_t forgotten_before_ = first_version_;
  std::map<Key, Object> objects_;
  std::vector<Change> history_;
  std::vector<Listener> listeners_;
};

}  // namespace misfire::vm::kubernetes
