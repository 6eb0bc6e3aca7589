// The Job controller: it makes a stored Job's pods, and replaces those that fail.
#pragma once

#include "fakes/kubernetes/pod.hpp"

namespace misfire::vm::kubernetes {

class Cluster;

inline constexpr const char* job_uid_label = "batch.kubernetes.io/controller-uid";

// "Complete", "Failed" or "Running".
std::string job_state(const Json& job);

class BatchJob {
 public:
  // The store has it already. `how` is for its first pod.
  BatchJob(Cluster& cluster, Key key, const CommandStart& how);
  BatchJob(const BatchJob&) = delete;
  BatchJob& operator=(const BatchJob&) = delete;

  const Key& key() const { return key_; }
  const Json& object() const { return *object_; }
  // All that it has made.
  const std::vector<Pod*>& pods() const { return pods_; }

 private:
  // One completion.
  struct Slot {
    Pod* pod = nullptr;
    bool done = false;
    FirstRuns first_runs{};
  };

  bool is_at_work() const;
  void sync();
  void count_ended_pods();
  void start_pod(std::size_t index);
  void finish(bool complete, const char* reason, const char* message);
  void store_status(const Json& verdict = Json::object());
  std::int64_t active() const;

  Cluster& cluster_;
  Key key_;
  Object object_;
  CommandStart how_;
  std::vector<Slot> slots_;
  std::vector<Pod*> pods_;
  std::int64_t succeeded_ = 0;
  std::int64_t failed_ = 0;
  Duration paused_until_{};
  bool finished_ = false;
};

}  // namespace misfire::vm::kubernetes
