// A script being played on the simulated clock. The ledger records its start, output and end.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "fakes/guest/script.hpp"
#include "harness/history/ledger.hpp"
#include "harness/sim/scheduler.hpp"

namespace misfire {

class World;

enum class Signal { term = 15, kill = 9 };

class Process : public std::enable_shared_from_this<Process> {
 public:
  struct Watcher {
    std::function<void(Channel, std::string_view)> on_output{};
    std::function<void()> on_exit{};
  };

  // Even a command that takes no time acts only in the next step, so there is time to watch it.
  // With no `provider` it is part of the scenery, and stays out of the ledger.
  static std::shared_ptr<Process> start(World& world, std::string_view provider, Script script);

  Process(World& world, Script script);

  const Script& script() const { return script_; }
  int pid() const { return pid_; }
  bool running() const { return !ended_; }
  Duration started() const { return started_; }
  std::optional<Duration> ended() const { return ended_; }
  // 128 plus the signal, if one ended it.
  int exit_code() const { return exit_code_; }
  std::optional<Signal> ended_by() const { return ended_by_; }
  const std::vector<Output>& output() const { return output_; }
  std::string text(Channel channel) const;

  // For what is still to come.
  void watch(Watcher watcher);
  void signal(Signal signal, Cause cause);
  void write_stdin(std::string_view bytes);
  void close_stdin();
  // Tells the ledger that a reply carries the exit code.
  void report_exit();

 private:
  void schedule_next();
  void play_next();
  void print(Channel channel, std::string_view bytes);
  void exit(int code, Cause cause);
  Execution* record();

  World& world_;
  Script script_;
  std::size_t played_ = 0;
  Scheduler::Ticket next_;
  int pid_ = 1;
  std::optional<std::size_t> execution_;
  Duration started_;
  std::optional<Duration> ended_;
  int exit_code_ = 0;
  std::optional<Signal> ended_by_;
  std::vector<Output> output_;
  std::vector<Watcher> watchers_;
};

using ProcessPtr = std::shared_ptr<Process>;

}  // namespace misfire
