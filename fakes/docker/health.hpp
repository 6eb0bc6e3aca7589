// Runs one container's health check.
//
// A timer that never ends would hide that a client hangs. So once a probe only confirms the status,
// there is none until a file changes, a process ends, or a client asks.
#pragma once

#include <deque>
#include <functional>

#include "fakes/docker/container_config.hpp"

namespace misfire::docker {

struct Probe {
  Duration started{};
  Duration ended{};
  int exit_code = 0;
  std::string output{};
};

class Health : public std::enable_shared_from_this<Health> {
 public:
  Health(WorldView& world, Guest guest, HealthCheck check, LaunchSpec launch,
         std::function<void(std::string_view status)> on_change);

  std::string_view status() const { return status_; }
  std::int64_t failing_streak() const { return failing_streak_; }
  const std::deque<Probe>& log() const { return log_; }

  // For a container that has started, that goes on after a pause, and that has paused or stopped.
  void start();
  void resume();
  void stop();
  // Ends a rest.
  void wake();

 private:
  // Wraps `step` in a callback that does nothing if the checks have stopped by then.
  std::function<void()> while_checking(void (Health::*step)());
  Duration interval() const;
  void probe();
  void time_out();
  void probe_ended();
  void take(const Probe& result);

  WorldView& world_;
  Guest guest_;
  HealthCheck check_;
  LaunchSpec launch_;
  std::function<void(std::string_view)> on_change_;

  std::string_view status_ = "starting";
  std::int64_t failing_streak_ = 0;
  std::deque<Probe> log_;
  Duration started_{};
  ProcessPtr probe_;
  Scheduler::Ticket timer_;
  std::size_t changes_before_probe_ = 0;
  int stops_ = 0;
  bool timed_out_ = false;
  bool resting_ = false;
};

}  // namespace misfire::docker
