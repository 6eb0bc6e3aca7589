// One container of a pod. Each time that it starts it is a new VM, with a new log.
#pragma once

#include <functional>

#include "fakes/kubernetes/log.hpp"
#include "fakes/kubernetes/volumes.hpp"
#include "fakes/machine/fleet.hpp"

namespace misfire::vm::kubernetes {

// What every part of a cluster works with.
struct Context {
  WorldView& world;
  Fleet& fleet;
  Store& store;
};

class Container {
 public:
  enum class State { waiting, running, terminated };

  // `on_change` is called when it ends or becomes ready, and must not act at once.
  Container(const Context& context, Json spec, bool is_init, std::string machine_name,
            std::function<void()> on_change);
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;

  // The container stays waiting while a ConfigMap or Secret is missing.
  void start(const Json& pod, Volumes& volumes);
  // For one that was there before the run. Nothing is known of its command.
  void adopt(Machine& machine, std::string_view printed);
  void signal(Signal signal);
  // A fault has destroyed it.
  void lose(Kill::Then then);
  // For one that has ended: it may start again after a delay that grows.
  void back_off();

  std::string name() const { return text_at(spec, "name"); }
  bool running() const { return state_ == State::running; }
  bool terminated() const { return state_ == State::terminated; }
  bool may_start() const { return state_ == State::waiting && !backing_off_; }
  bool succeeded() const { return terminated() && exit_code_ == 0; }
  bool ready() const { return is_init ? succeeded() : running() && ready_; }
  int restarts() const { return std::max(starts_ - 1, 0); }
  // The container's entry in a pod's status. `why_waiting` is used if it has no reason of its own.
  Json status(std::string_view why_waiting) const;

  // Null until it has started.
  Machine* machine() const { return machine_; }
  const ProcessPtr& process() const { return process_; }
  const std::shared_ptr<Log>& log() const { return log_; }
  const std::shared_ptr<Log>& previous_log() const { return backing_off_ ? log_ : previous_log_; }
  // Gives a further command the container's environment, user and folder.
  LaunchSpec launch(Words argv) const;

  const Json spec;
  const bool is_init;
  // What faults do to its first run, and the execution that later runs repeat.
  ProcessOrigin origin;

 private:
  void begin(Machine& machine);
  void run(const Json& pod);
  void end(int exit_code, std::string_view reason, const std::string& message = {});
  std::string end_reason(int exit_code) const;
  void probe_after(Duration delay);

  const Context& context_;
  std::string machine_name_;
  std::function<void()> on_change_;
  State state_ = State::waiting;
  bool backing_off_ = false;
  bool ready_ = false;
  int starts_ = 0;
  int exit_code_ = 0;
  Cause stopped_by_ = Cause::client;
  LaunchSpec launch_;
  Machine* machine_ = nullptr;
  ProcessPtr process_;
  std::shared_ptr<Log> log_;
  std::shared_ptr<Log> previous_log_;
  Json details_ = Json::object();  // The fields under the state in the container's status.
  Json last_state_ = Json::object();
};

}  // namespace misfire::vm::kubernetes
