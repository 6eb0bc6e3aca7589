// All of a jail that must be on one thread: its tracer, and its descriptors.
#pragma once

#include "harness/clients/tracer/jail/jail_streams.hpp"
#include "harness/clients/tracer/jail/jail_tree.hpp"
#include "harness/clients/tracer/jail/newcomer.hpp"
#include "harness/clients/tracer/time/busy_watch.hpp"
#include "harness/clients/tracer/tree/supervisor.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::tracer {

class Warden {
 public:
  // What is to happen in the next `run`, in this order.
  struct Orders {
    std::vector<std::pair<int, int>> signals;
    std::vector<std::pair<int, int>> releases;
    std::vector<JailCommand> commands;
  };

  Warden(WorldView& world, JailSpec spec, JailWatcher& watcher);

  // As `Jail::run`.
  std::optional<Duration> run(Orders orders);
  JailStreamPtr borrow(int pid, int descriptor);

  Agent& agent() { return agent_; }
  JailFiles& files() { return files_; }
  JailTree& tree() { return tree_; }

 private:
  JailRoot build();
  void start(JailCommand command);
  // Both return early for a process that spins on the clock.
  void run_until_all_wait();
  void wait_until_idle();
  void check_limits();

  WorldView& world_;
  JailSpec spec_;
  JailWatcher& watcher_;
  Scheduler clock_;  // The guest's.
  Agent agent_;
  std::optional<Newcomer> newcomer_;
  JailRoot root_;
  JailFiles files_;
  JailStreams streams_;
  Supervisor supervisor_;  // After the newcomer, which cannot be killed while it is stopped.
  JailTree& tree_;
  BusyWatch busy_;
  std::size_t received_ = 0;
  Duration spin_step_{};
};

}  // namespace misfire::tracer
