// One row of the sandbox's table of processes: what the server believes about a command.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fakes/guest/process.hpp"

namespace misfire::blaxel {

struct ExecRequest {
  std::string command;  // As sent.
  std::string name;
  std::string working_directory;
  bool wait = false;
  bool keep_alive = false;
  Duration timeout{};  // Zero for none.
  bool restart_on_failure = false;
  int max_restarts = 0;  // Negative for no limit.
  guest::Environment environment{};
  std::vector<int> ports{};  // The reply waits until they are open.

  LaunchSpec launch() const { return {{"sh", "-c", command}, working_directory, environment}; }
};

// A reply that lasts until the command is over.
struct Follower {
  bool one_run = false;  // Following ends with this run, even if the server starts another.
  std::function<void()> on_finish;
  std::function<void(std::string_view)> on_notice{};
};

class Entry {
 public:
  Entry(WorldView& world, const Guest& guest, ExecRequest request, ProcessPtr process);
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;

  const ExecRequest& request() const { return request_; }
  int pid() const { return runs_[0].process->pid(); }
  // The latest run.
  const ProcessPtr& process() const { return process_; }
  std::string_view status() const { return status_; }
  // 0 while running, and -1 if a signal ended it.
  int exit_code() const { return exit_code_; }
  std::optional<Duration> completed() const { return completed_; }
  int restart_count() const { return restart_count_; }
  // Whether the process has ended and will not be restarted.
  bool finished() const { return finished_; }
  // The server that started it still reads its output.
  bool tailed() const { return tailed_; }
  // The output of all the process's runs.
  std::string text(Channel channel) const;
  // Gives `take` each piece that the server has read of either channel.
  void each_read(const std::function<void(Channel, std::string_view)>& take) const;

  void follow(Follower follower);
  // Tells the ledger that a reply carries the exit code.
  void report_exit();
  // On the client's orders.
  void end(Signal signal);

  void server_stopped();
  void adopt();

 private:
  struct Run {
    ProcessPtr process;
    std::size_t pieces_read = SIZE_MAX;  // Output pieces read, if the server stopped first.
    std::string notice{};                // What the server added to its standard output.
  };

  void watch_run();
  void run_ended();
  void restart();
  void poll();
  void finish();
  void release_followers();
  void notify(std::string_view notice);

  WorldView& world_;
  Guest guest_;
  ExecRequest request_;
  std::vector<Run> runs_;
  ProcessPtr process_;

  std::string_view status_ = "running";
  int exit_code_ = 0;
  std::optional<Duration> completed_;
  int restart_count_ = 0;
  bool finished_ = false;
  bool tailed_ = true;
  Scheduler::Ticket timer_;  // The next restart or poll.
  std::vector<Follower> followers_;
};

using EntryPtr = std::shared_ptr<Entry>;

std::string_view channel_name(Channel channel);
// The server reads output 4096 bytes at a time, with no regard to lines or characters.
std::vector<std::string_view> pieces_read(std::string_view bytes);

}  // namespace misfire::blaxel
