// The kubelet's part: it runs a stored pod's containers, and keeps the pod's status up to date.
#pragma once

#include <list>

#include "fakes/kubernetes/container.hpp"

namespace misfire::vm::kubernetes {

// By container, the first run of a command that the cluster may start again by itself.
using FirstRuns = std::map<std::string, ExecutionId>;

struct PodStart {
  CommandStart how{};  // For its first container.
  FirstRuns repeats{};
  // Called later in the same moment, so that it sees together what happened together.
  std::function<void()> on_change{};
};

class Pod {
 public:
  // The store has it already.
  Pod(const Context& context, Key key, std::string address, PodStart start);
  Pod(const Pod&) = delete;
  Pod& operator=(const Pod&) = delete;

  // One of these two sets it going.
  void start_after(Duration delay);
  void adopt(Machine& machine, std::string_view printed);

  // Does whatever its state now calls for, and stores the status.
  void sync();
  // How long a deletion gives it to stop.
  Duration grace_period(std::optional<Duration> asked) const;
  // For one that is marked as deleted: SIGTERM, and SIGKILL after `grace`.
  void terminate(Duration grace);
  void note_erased();
  void lose(Kill::Then then);

  const Key& key() const { return key_; }
  // As it was first stored.
  const Json& object() const { return *object_; }
  bool was_adopted() const { return adopted_; }
  bool is_gone() const { return gone_; }
  // Whether its deletion began before it had ended.
  bool was_interrupted() const { return interrupted_; }
  bool is_active() const { return !interrupted_ && !has_ended(); }
  bool is_terminating() const { return interrupted_ && !has_ended(); }
  bool has_ended() const { return gone_ || succeeded() || phase_ == "Failed"; }
  bool succeeded() const { return phase_ == "Succeeded"; }
  bool ready() const;
  int restarts() const;
  FirstRuns first_runs() const;
  // The only one, if `name` is empty. Throws HttpError.
  Container& container(const std::string& name);

  // Records that a reply reports `state`, and with it the ends that the stored status shows.
  void observe(Exchange& exchange, const std::string& state, bool is_final) const;

 private:
  void sync_after(Duration delay);
  void tend(Container& container);
  void stop(Duration grace);
  bool any_runs() const;
  bool initialized() const;
  std::string phase() const;
  void write_status(Json& pod) const;
  Json status(const Json& before) const;

  const Context& context_;
  Key key_;
  Object object_;
  std::string address_;
  std::function<void()> on_change_;
  Duration lag_{};  // The delay of a node that is slow to start a pod, and to report on it.
  std::list<Container> containers_;
  std::optional<Volumes> volumes_;
  bool begun_ = false;
  bool adopted_ = false;
  bool stopping_ = false;
  bool removing_ = false;
  bool interrupted_ = false;
  bool vanishes_ = false;  // A fault erases it, whatever its finalizers.
  bool gone_ = false;
  Json failure_ = Json::object();  // The reason and message, if the cluster ended it.
  std::string phase_ = "Pending";  // As stored.
  std::vector<ProcessPtr> ends_shown_;
};

}  // namespace misfire::vm::kubernetes
