#include "fakes/vm/vm.hpp"

#include "fakes/vm/docker_cli.hpp"
#include "harness/wire/world.hpp"

namespace misfire::vm {

Machine::Machine(World& world, const WorldSpec& spec)
    : guest(world, spec, provider_name), docker(world, spec, provider_name) {
  guest.add_builtin([this](const Words& words) { return docker_cli(docker, words); });
}

Machine& Fleet::machine(const std::string& name) {
  const auto [found, added] = machines_.try_emplace(name, world_, spec_);
  if (added && docker_restart_) found->second.docker.go_down(*docker_restart_);
  return found->second;
}

Route Fleet::exec_route(const std::string& machine_name, const Command& command) const {
  Route route{&exec_operation, command.text, machine_name};
  if (!is_docker_command(command.words)) route.lacks |= trait::inner_docker;
  if (spec_.vm_style == VmStyle::local) route.lacks |= trait::transport;
  return route;
}

ProcessPtr Fleet::exec(const ExchangePtr& exchange, const std::string& machine_name,
                       const Command& command, Relay protocol) {
  auto process =
      start_for(exchange, provider_name, machine(machine_name).guest.script_for(command));
  protocol.loses_all_output = spec_.vm_style == VmStyle::sail;
  if (spec_.vm_style == VmStyle::e2b) protocol.lost = [exchange] { exchange->drop(Close::fin); };
  protocol.exit = [exited = process.get(), send = std::move(protocol.exit)](int code) {
    exited->report_exit();
    send(code);
  };
  relay(exchange, process, std::move(protocol));
  return process;
}

void Fleet::restart_docker(const Restart& restart) {
  if (docker_restart_) return;
  docker_restart_ = restart;
  world_.note(provider_name, "its Docker daemon went down");
  auto down = restart.down;
  for (auto& [name, machine] : machines_) down = std::max(down, machine.docker.go_down(restart));
  world_.scheduler().after(down, [this, restart] {
    for (auto& [name, machine] : machines_) machine.docker.come_up(restart);
    docker_restart_.reset();
    world_.note(provider_name, "its Docker daemon is back up");
  });
}

}  // namespace misfire::vm
