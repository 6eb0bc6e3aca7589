// One VM: a guest, a Docker daemon of its own, and the commands that clients started in it.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "fakes/docker/daemon.hpp"
#include "harness/service/exchange.hpp"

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
};

// A command as a client asks for it.
struct Launch {
  Words argv{};
  std::string folder{};  // Empty for "/".
  std::map<std::string, std::string> environment{};
  std::string tag{};
  bool tty = false;
  bool has_input = false;
};

struct Job {
  Launch launch;
  ProcessPtr process;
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
  Scheduler::Ticket expiry{};
};

class Machine {
 public:
  enum class State { running, dead, removed };

  Machine(WorldView& world, const Spec& spec, std::string machine_name);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  bool running() const { return state == State::running; }
  Script script_for(const Launch& launch) const;

  void add(JobPtr job);
  // The running commands that a client can name, oldest first.
  std::vector<JobPtr> jobs() const;
  // Null if there is none.
  JobPtr job(std::string_view pid) const;
  void forget_jobs();

  // Notes a reply that lasts, so that it breaks off with the VM.
  void carry(const ExchangePtr& stream);
  void break_streams(Cause cause);
  void kill_jobs(Cause cause);

  const std::string name;
  const Duration booted;
  Guest guest;
  docker::Daemon docker;
  State state = State::running;
  int generation = 0;  // How many VMs had this name before.

  Lease lease;

 private:
  std::vector<JobPtr> jobs_;
  std::vector<std::weak_ptr<Exchange>> streams_;
};

}  // namespace misfire::vm
