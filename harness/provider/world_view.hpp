// All that a fake sees of its run: the clock, the seed and the recorder.
#pragma once

#include <cstdint>
#include <string>

#include "harness/history/recorder.hpp"
#include "harness/provider/host_files.hpp"
#include "harness/provider/memory.hpp"
#include "harness/sim/scheduler.hpp"

namespace misfire {

// What may differ between two runs of one plan. The judge changes one at a time, to learn what a
// client's words depend on.
struct Conditions {
  std::uint64_t seed = 0;
  Duration start{};         // Where the clock stands when the run begins.
  Duration latency{};       // Added to every request.
  bool other_data = false;  // Opaque programs print the second placeholder.
  bool no_data = false;     // Programs print nothing, and the scenario's files and logs are empty.
  int pids_after = 100;
  bool with_stacks = false;    // Each request gets the stack of the code that made it.
  bool wakes_on_time = false;  // A client that polls in silence is never slowed down.
};

class Exchange;
class RealServers;
class ServiceControl;
struct ReplyWatcher;

using ServePort = std::function<void(const std::shared_ptr<Exchange>&, ReplyWatcher)>;

// Each is null in a run that has none.
struct Outside {
  RealServers* servers = nullptr;
  ServiceControl* service = nullptr;
  HostFiles* files = nullptr;
  std::function<void()> check_for_stop{};  // Throws if the user or a budget has ended all runs.
};

class WorldView {
 public:
  WorldView(Ledger& ledger, const Conditions& conditions)
      : conditions_(conditions), scheduler_(conditions.start), recorder_(ledger, scheduler_) {}
  WorldView(const WorldView&) = delete;
  WorldView& operator=(const WorldView&) = delete;

  const Conditions& conditions() const { return conditions_; }
  std::uint64_t seed() const { return conditions_.seed; }
  Scheduler& scheduler() { return scheduler_; }
  Duration now() const { return scheduler_.now(); }
  // Since the run began.
  Duration elapsed() const { return now() - conditions_.start; }
  Recorder& record() { return recorder_; }
  Outside& outside() { return outside_; }
  HostFiles& host_files() {
    has_used_host_files_ = true;
    return outside_.files == nullptr ? machine_files_ : *outside_.files;
  }
  // Past the client's private view.
  HostFiles& machine_files() { return machine_files_; }
  bool has_used_host_files() const { return has_used_host_files_; }
  // By a published port on the client's machine, what serves a request to it in a real guest.
  std::map<int, ServePort>& real_ports() { return real_ports_; }
  MemoryAccount& memory() { return memory_; }

  // Whether a command or a reply that is under way must stop. Output counts when it is printed and
  // again on the wire, so the margin lets the largest that a command may print arrive.
  bool is_full() const {
    return memory_.is_over() || recorder_.has_too_much_data(/*margin=*/run_data_limit / 4);
  }
  // Says which limit that was.
  std::string limit_passed() const;

  // One sequence for all guests, so that a pid on a timeline is never ambiguous.
  int next_pid() {
    recorder_.issue(std::to_string(++last_pid_));
    return last_pid_;
  }

 private:
  MemoryAccount memory_;  // First, since the scheduler's actions may own what is on it.
  Conditions conditions_;
  Scheduler scheduler_;
  Recorder recorder_;
  Outside outside_;
  std::map<int, ServePort> real_ports_;
  HostFiles machine_files_;
  bool has_used_host_files_ = false;
  int last_pid_ = conditions_.pids_after;
};

}  // namespace misfire
