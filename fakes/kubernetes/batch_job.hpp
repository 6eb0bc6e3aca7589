// The Job controller: it makes a stored Job's pods, and replaces those that fail.
#pragma once

#include "fakes/kubernetes/pod.hpp"

namespace misfire::vm::kubernetes {

class Cluster;

// "Running", or its last condition: "FailureTarget" while its pods stop, "Failed" or "Complete".
std::string job_state(const Json& job);
bool job_has_finished(const Json& job);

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
  // Once it is deleted it counts no more pods, so it holds none back.
  void let_go_if_deleted();

 private:
  // One completion.
  struct Slot {
    Pod* pod = nullptr;
    bool done = false;
    FirstRuns first_runs{};
  };

  void sync();
  void count_ended_pods();
  void reach_verdict();
  void start_pods();
  bool start_pod(std::size_t index);
  Json pod_for(std::size_t index) const;
  void release(Slot& slot);
  void add_condition(const std::string& type, const std::string& reason,
                     const std::string& message);
  void finish();
  void store_status();
  std::string completed_indexes() const;
  bool is_indexed() const;
  bool has_enough() const;
  std::int64_t terminating() const;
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
  std::optional<Duration> deadline_;
  Json conditions_ = Json::array();  // First its verdict, and then its end.
  bool has_let_go_ = false;
};

}  // namespace misfire::vm::kubernetes
