// Every VM of a run. Each protocol that carries commands to them is a thin layer over this.
#pragma once

#include <list>
#include <map>
#include <string>

#include "fakes/guest/relay.hpp"
#include "fakes/machine/machine.hpp"
#include "fakes/machine/operations.hpp"
#include "harness/sim/random.hpp"

namespace misfire::vm {

class Fleet {
 public:
  Fleet(WorldView& world, const Spec& spec);

  // Any name exists, until something removes it.
  Machine& machine(const std::string& name);
  // A new one, in place of any that had the name.
  Machine& boot(const std::string& name, const Boot& from = {});
  // Under a name of its own. The client is expected to remove it.
  Machine& create(std::string image, std::map<std::string, std::string> labels);
  // Under a name that the client chose. `kind` is a literal, and what its service calls it.
  Machine& create_named(const std::string& name, std::string_view kind);
  // The sandboxes that clients created and that are still listed, newest first.
  std::vector<const Machine*> created() const;
  void remove(Machine& machine);
  void expire_after(Machine& machine, Duration life);

  // A route with everything but `serve`.
  Route route(const Operation& operation, const std::string& machine_name = {},
              std::string command = {}) const;
  Route exec_route(const std::string& machine_name, const LaunchSpec& launch) const;
  // For a request that names a running command.
  Route job_route(const Operation& operation, const std::string& machine_name,
                  std::string_view pid) const;

  // The command gets the machine's variables and then `defaults`, which the job does not list.
  JobPtr start(const ExchangePtr& exchange, Machine& machine, LaunchSpec launch,
               const guest::Environment& defaults = {});
  // Relays the output that is still to come, and the exit. `protocol.lost` ends the reply with
  // exit -1; the VM's style decides whether that is used, and how much output comes first.
  void follow(const ExchangePtr& exchange, Machine& machine, Job& job, Relay protocol) const;

  bool kill(const Kill& kill);
  void forget_jobs();
  void restart_docker(const Restart& restart);

 private:
  void shut_down(Machine& machine, Machine::State state, Cause cause);
  bool kill_one(Machine& machine, Kill::Then then);

  WorldView& world_;
  const Spec& spec_;
  Random random_;
  std::list<Machine> booted_;  // A replaced VM stays here, since timers may refer to it.
  std::map<std::string, Machine*> by_name_;
  Machine::State unseen_state_ = Machine::State::running;  // The state of names not yet used.
  std::optional<Restart> docker_restart_;                  // While the daemons are down.
};

}  // namespace misfire::vm
