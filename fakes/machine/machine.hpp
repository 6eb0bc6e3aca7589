// One VM: a guest, a Docker daemon of its own, and the commands that clients started in it.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "fakes/docker/daemon.hpp"
#include "harness/provider/exchange.hpp"

namespace misfire::vm {

// How a VM shows that it lost the transport to a command.
enum class VmStyle {
  modal,  // Exit -1, with the output so far.
  sail,   // Exit -1, with no output.
  e2b,    // A broken connection, which clients raise.
  local,  // There is no transport to lose.
};

struct Spec {
  docker::Spec docker;
  VmStyle style = VmStyle::modal;
  std::optional<Words> sprites{};  // At the start. Without a list, any name is taken to exist.
};

struct Job {
  LaunchSpec launch;
  ProcessPtr process;
  std::string tag{};  // A name that its client gave it.
  std::vector<ExchangePtr> followers{};
  bool forgotten = false;
  // For input that comes in many requests.
  bool input_begun = false;
  bool input_closed = false;
  bool input_lost = false;

  // When its last follower left. The far future while it has one.
  Duration alone_since() const;
};

using JobPtr = std::shared_ptr<Job>;

// What is known of a VM that a client created, or gave a time to live.
struct Lease {
  std::string image = "base";
  std::map<std::string, std::string> labels{};
  std::optional<ResourceId> resource{};  // If a client created it.
  guest::Environment environment{};      // For every command.
  Scheduler::Ticket expiry{};
  std::string_view kind = "sandbox";
};

// What a VM starts from.
struct Boot {
  std::string host_name{};  // Defaults to the machine's name.
  std::string image{};
  std::string owner = "user";  // Who owns the scenario's files.
};

class Machine {
 public:
  enum class State { running, dead, removed };

  Machine(WorldView& world, const Spec& spec, std::string machine_name, const Boot& boot);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  bool running() const { return state == State::running; }

  void add(JobPtr job);
  // The running commands that a client can name, oldest first.
  std::vector<JobPtr> jobs() const;
  // Returns null if no job has this pid.
  JobPtr job(std::string_view pid) const;
  // The jobs that have ended and are not forgotten, oldest first.
  std::vector<JobPtr> ended_jobs() const;
  void forget_jobs();

  // Notes a reply that lasts, so that it breaks off with the VM.
  void carry(const ExchangePtr& stream);
  void break_streams(Cause cause);
  void kill_processes(Cause cause);

  const std::string name;
  const Duration booted;
  Guest guest;
  docker::Daemon docker;
  State state = State::running;
  int generation = 0;  // How many VMs had this name before.

  Lease lease;

 private:
  std::vector<JobPtr> jobs_;
  std::vector<JobPtr> ended_;  // Ended jobs that `add` has taken out of `jobs_`.
  std::vector<std::weak_ptr<Exchange>> streams_;
};

}  // namespace misfire::vm
