// A script being played on the simulated clock. The ledger records its start, output and end.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "fakes/guest/script.hpp"
#include "harness/service/world_view.hpp"

namespace misfire {

enum class Signal { term = 15, kill = 9 };

struct Origin {
  // Without one, the process is part of the scenery, and stays out of the history.
  std::optional<GuestId> guest{};
  std::optional<ExecutionId> restart_of{};
  // What its events pass through before anyone sees them. If it is lost there, SIGKILL ends it.
  std::function<CommandSink(CommandSink)> filter{};
};

class Process : public std::enable_shared_from_this<Process> {
 public:
  struct Watcher {
    std::function<void(Channel, std::string_view)> on_output{};
    std::function<void()> on_exit{};
  };

  // Even a command that takes no time acts only in the next step, so there is time to watch it.
  static std::shared_ptr<Process> start(WorldView& world, const Origin& origin, Script script);

  Process(WorldView& world, Script script);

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

  std::optional<ExecutionId> execution() const { return execution_; }
  // All that it has yet to print, if that is known.
  std::optional<std::string> upcoming_output() const;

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
  void take(const CommandEvent& event);

  WorldView& world_;
  Script script_;
  std::size_t played_ = 0;
  Scheduler::Ticket next_;
  int pid_ = 1;
  std::optional<ExecutionId> execution_;
  std::optional<ProgramId> program_;
  CommandSink events_;

  Duration started_;
  std::optional<Duration> ended_;
  int exit_code_ = 0;
  std::optional<Signal> ended_by_;
  std::vector<Output> output_;
  std::vector<Watcher> watchers_;
};

using ProcessPtr = std::shared_ptr<Process>;

}  // namespace misfire
