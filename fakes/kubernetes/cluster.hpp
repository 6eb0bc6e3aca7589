// One run's cluster: what exists in it, and what a creation, a deletion or a fault sets off.
#pragma once

#include "fakes/kubernetes/batch_job.hpp"
#include "fakes/kubernetes/settings.hpp"

namespace misfire::vm::kubernetes {

// What becomes of the objects that a deleted one owns.
enum class Propagation { background, foreground, orphan };

struct Removal {
  std::optional<Propagation> propagation{};
  std::optional<Duration> grace{};
};

// By its finalizers, for a deletion that does not say.
std::optional<Propagation> propagation_asked_by(const Json& object);

class Cluster {
 public:
  Cluster(WorldView& world, Fleet& fleet, const Settings& settings);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  const Context& context() const { return context_; }
  Store& store() { return store_; }

  // `get` and `pod` throw ApiError for a missing object. An unknown pod may be taken to exist.
  Object get(const Key& key);
  Pod& pod(const Key& key);
  // The present state of `object`. Null if it is gone, even if another now has its name.
  Object find_again(const Key& key, const Json& object) const;

  // For a client. `key` has the name that it asked for, if any.
  Object create(Key key, Json object, Exchange& exchange);
  // Returns its last state.
  Object remove(const Key& key, const Removal& removal);
  // The same for a controller: the garbage collector acts later, and not within the call.
  Object start_removal(const Key& key, const Removal& removal);
  // For a pod that has been admitted.
  Pod& start_pod(const Key& key, Json object, PodStart start);
  // Kills pods and Jobs, and passes any other target on to the fleet.
  bool kill(const Kill& kill);

  // Records that a reply reports this state of an object.
  void observe(Exchange& exchange, const Key& key, const Json& object) const;

  // A client that is about to send manifests must hear that their pods are not there yet.
  void stop_assuming_pods() { assumes_pods_ = false; }
  // Tells a client that falls back to SPDY from one that knows nothing else.
  bool websocket_was_tried = false;

 private:
  struct Held {
    Key key;
    Object object;
    ResourceId resource{};
  };

  bool would_assume(const Key& key) const;
  void assume_pod(const Key& key);
  void adopt_pod(const PodSeed& seed, Machine& machine);
  Pod& add_pod(const Key& key, Json object, PodStart start);
  std::vector<Pod*> pods_named(const std::string& target);
  void replace(const Pod& old);
  void note_clean_ups();
  bool is_cleaned_up(const Held& held) const;
  void notice_for_collector(const Change& change);
  void collect_garbage();
  void finalize(const Key& key, const Json& object);
  void collect_if_unowned(const Key& key, const Json& object);

  Store store_;
  Context context_;
  const Settings& settings_;
  bool assumes_pods_ = !settings_.pods;
  // Deleted pods and Jobs stay in these lists, since timers may refer to them.
  std::list<Pod> pods_;
  std::list<BatchJob> jobs_;
  std::map<Key, Pod*> latest_pods_;
  std::map<Key, PodSeed> seeds_;
  std::vector<Held> held_;                       // What a client has yet to clean up.
  std::map<std::string, Duration> finalize_at_;  // By uid.
  bool collection_is_due_ = false;
};

}  // namespace misfire::vm::kubernetes
