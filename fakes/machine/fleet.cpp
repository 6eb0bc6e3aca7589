#include "fakes/machine/fleet.hpp"

#include "fakes/machine/docker_cli/docker_cli.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::vm {

using State = Machine::State;

Fleet::Fleet(WorldView& world, const Spec& spec)
    : world_(world), spec_(spec), random_(world.seed(), "vm names") {}

Machine& Fleet::boot(const std::string& name, const Boot& from) {
  auto& machine = booted_.emplace_back(world_, spec_, name, from);
  by_name_[name] = &machine;
  if (docker_restart_) machine.docker.go_down(*docker_restart_);
  return machine;
}

Machine& Fleet::machine(const std::string& name) {
  if (const auto found = by_name_.find(name); found != by_name_.end()) return *found->second;
  auto& machine = boot(name);
  machine.state = unseen_state_;
  return machine;
}

Machine& Fleet::create(std::string image, std::map<std::string, std::string> labels) {
  auto& machine = create_named(world_.record().issue(random_.text(20)), "sandbox");
  machine.lease.image = std::move(image);
  machine.lease.labels = std::move(labels);
  return machine;
}

Machine& Fleet::create_named(const std::string& name, std::string_view kind) {
  auto& machine = boot(name);
  machine.lease.kind = kind;
  machine.lease.resource = world_.record().created(provider_name, std::string(kind), name);
  return machine;
}

std::vector<const Machine*> Fleet::created() const {
  std::vector<const Machine*> listed;
  for (auto machine = booted_.rbegin(); machine != booted_.rend(); ++machine) {
    const auto& lease = machine->lease;
    if (lease.resource && lease.kind == "sandbox" && machine->state != State::removed)
      listed.push_back(&*machine);
  }
  return listed;
}

void Fleet::remove(Machine& machine) {
  auto& record = world_.record();
  if (!machine.lease.resource)
    record.removed(record.created(provider_name, "sandbox", machine.name, /*seeded=*/true));
  shut_down(machine, State::removed, Cause::client);
}

void Fleet::expire_after(Machine& machine, Duration life) {
  world_.scheduler().cancel(machine.lease.expiry);
  machine.lease.expiry = world_.scheduler().after(life, [this, name = machine.name] {
    world_.record().note(provider_name, name + " reached its timeout");
    shut_down(this->machine(name), State::removed, Cause::client);
  });
}

void Fleet::shut_down(Machine& machine, State state, Cause cause) {
  if (std::exchange(machine.state, state) == State::removed) return;
  // The streams go first, so that no exit code gets out. A local one cannot break.
  if (spec_.style != VmStyle::local) machine.break_streams(cause);
  machine.kill_processes(cause);
  if (state != State::removed) return;
  world_.scheduler().cancel(machine.lease.expiry);
  if (machine.lease.resource) world_.record().removed(*machine.lease.resource);
}

Route Fleet::route(const Operation& operation, const std::string& machine_name,
                   std::string command) const {
  Route route{&operation, std::move(command), machine_name};
  if (spec_.style == VmStyle::local) route.lacks |= trait::transport;
  return route;
}

Route Fleet::exec_route(const std::string& machine_name, const LaunchSpec& launch) const {
  const auto command = parse_command(launch.argv);
  auto exec = route(operation::exec, machine_name, command.text);
  if (!is_docker_command(command.words)) exec.lacks |= trait::inner_service;
  if (!launch.has_input) exec.lacks |= trait::input;
  // A VM that was there from the start cannot be too new to be found.
  const auto found = by_name_.find(machine_name);
  if (found == by_name_.end() || !found->second->lease.resource) exec.lacks |= trait::lookup;
  return exec;
}

Route Fleet::job_route(const Operation& operation, const std::string& machine_name,
                       std::string_view pid) const {
  const auto found = by_name_.find(machine_name);
  const auto job = found == by_name_.end() ? nullptr : found->second->job(pid);
  return route(operation, machine_name, job ? job->process->command() : "");
}

JobPtr Fleet::start(const ExchangePtr& exchange, Machine& machine, LaunchSpec launch,
                    const guest::Environment& defaults) {
  auto full = launch;
  full.environment.insert(machine.lease.environment.begin(), machine.lease.environment.end());
  full.environment.insert(defaults.begin(), defaults.end());
  auto process = start_for(exchange, machine.guest, std::move(full));
  auto job = std::make_shared<Job>(Job{std::move(launch), std::move(process)});
  machine.add(job);
  return job;
}

void Fleet::follow(const ExchangePtr& exchange, Machine& machine, Job& job, Relay protocol) const {
  machine.carry(exchange);
  job.followers.push_back(exchange);
  protocol.loses_all_output = spec_.style == VmStyle::sail;
  if (spec_.style == VmStyle::e2b) protocol.lost = [exchange] { exchange->drop(Cause::fault); };
  protocol.exit = [exchange, exited = job.process.get(),
                   send = std::move(protocol.exit)](int code) {
    if (exchange->connected()) exited->report_exit();
    send(code);
  };
  relay(exchange, job.process, std::move(protocol));
}

bool Fleet::kill(const Kill& kill) {
  if (!kill.target.empty()) return kill_one(machine(kill.target), kill.then);
  bool any = unseen_state_ == State::running;
  if (any && kill.then != Kill::Then::replaced) {
    unseen_state_ = kill.then == Kill::Then::dead ? State::dead : State::removed;
  }
  for (const auto& [name, machine] : by_name_) any = kill_one(*machine, kill.then) || any;
  return any;
}

bool Fleet::kill_one(Machine& machine, Kill::Then then) {
  if (!machine.running()) return false;
  world_.record().note(provider_name, machine.name + " died");
  world_.record().guest_lost(machine.guest.id());
  shut_down(machine, then == Kill::Then::removed ? State::removed : State::dead, Cause::fault);
  if (then != Kill::Then::replaced) return true;
  auto& successor = boot(machine.name);
  successor.lease = std::exchange(machine.lease, {});
  successor.generation = machine.generation + 1;

  return true;
}

void Fleet::forget_jobs() {
  for (auto& machine : booted_) machine.forget_jobs();
}

void Fleet::restart_docker(const Restart& restart) {
  if (docker_restart_) return;
  docker_restart_ = restart;
  world_.record().note(provider_name, "its Docker daemon went down");
  auto down = restart.down;
  for (auto& machine : booted_) down = std::max(down, machine.docker.go_down(restart));
  world_.scheduler().after(down, [this, restart] {
    for (auto& machine : booted_) machine.docker.come_up(restart);
    docker_restart_.reset();
    world_.record().note(provider_name, "its Docker daemon is back up");
  });
}

}  // namespace misfire::vm
