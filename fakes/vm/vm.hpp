// A VM: a guest with a Docker daemon of its own inside. It has no I/O; each protocol that carries
// commands to it is a thin layer over `Fleet::exec`.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "fakes/docker/daemon.hpp"
#include "fakes/guest/relay.hpp"

namespace misfire::vm {

inline constexpr std::string_view provider_name = "vm";
inline constexpr Operation exec_operation{
    "vm.exec", "Run a command and stream its output",
    trait::starts_command | trait::exit_code | trait::inner_docker};

struct Machine {
  Machine(World& world, const WorldSpec& spec);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  Guest guest;
  docker::Daemon docker;
};

// Every VM of a run. Any name exists.
class Fleet {
 public:
  Fleet(World& world, const WorldSpec& spec) : world_(world), spec_(spec) {}

  Machine& machine(const std::string& name);

  // The route of an exec, with everything but `serve`.
  Route exec_route(const std::string& machine_name, const Command& command) const;
  // Starts the command and relays it. `protocol.lost` ends the reply with no exit code; the VM's
  // style decides whether that is used, and how much output comes first.
  ProcessPtr exec(const ExchangePtr& exchange, const std::string& machine_name,
                  const Command& command, Relay protocol);

  void restart_docker(const Restart& restart);

 private:
  World& world_;
  const WorldSpec& spec_;
  std::map<std::string, Machine> machines_;
  std::optional<Restart> docker_restart_;  // While the daemons are down.
};

}  // namespace misfire::vm
