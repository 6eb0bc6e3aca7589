#include "fakes/machine/machine.hpp"

#include <algorithm>

#include "fakes/machine/docker_cli/docker_cli.hpp"
#include "fakes/machine/operations.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::vm {

Duration Job::alone_since() const {
  auto latest = process->started();
  for (const auto& follower : followers) latest = std::max(latest, follower->gone_since());
  return latest;
}

Machine::Machine(WorldView& world, const Spec& spec, std::string machine_name, const Boot& boot)
    : name(std::move(machine_name)),
      booted(world.now()),
      guest(world, *spec.docker.guest,
            {.provider = provider_name,
             .name = name,
             .host_name = boot.host_name.empty() ? name : boot.host_name,
             .image = boot.image,
             .owner = boot.owner}),
      docker(world, spec.docker, provider_name) {
  for (const char* program : {"docker", "docker-compose"}) {
    guest.add_program(program, [this, &world](guest::Process& process) {
      return docker_cli(world, docker, process);
    });
  }
}

void Machine::add(JobPtr job) {
  for (auto& old : std::exchange(jobs_, {}))
    (old->process->running() ? jobs_ : ended_).push_back(std::move(old));
  jobs_.push_back(std::move(job));
}

std::vector<JobPtr> Machine::ended_jobs() const {
  auto known = ended_;
  known.insert(known.end(), jobs_.begin(), jobs_.end());
  std::erase_if(known, [](const JobPtr& job) { return job->forgotten || job->process->running(); });
  return known;
}

std::vector<JobPtr> Machine::jobs() const {
  auto known = jobs_;
  std::erase_if(known,
                [](const JobPtr& job) { return job->forgotten || !job->process->running(); });
  return known;
}

JobPtr Machine::job(std::string_view pid) const {
  for (const auto& known : jobs()) {
    if (std::to_string(known->process->pid()) == pid) return known;
  }
  return nullptr;
}

void Machine::forget_jobs() {
  for (const auto& job : jobs_) job->forgotten = true;
  ended_.clear();
}

void Machine::carry(const ExchangePtr& stream) {
  std::erase_if(streams_, [](const auto& old) { return old.expired(); });
  streams_.push_back(stream);
}

void Machine::break_streams(Cause cause) {
  for (const auto& weak : std::exchange(streams_, {})) {
    const auto stream = weak.lock();
    // A command that has ended on a control socket still counts as connected.
    if (!stream || stream->delivered()) continue;
    stream->drop(cause);
  }
}

void Machine::kill_processes(Cause cause) {
  jobs_.clear();
  guest.kill_all(cause);
  for (const auto& container : std::vector(docker.containers()))
    docker.signal(container, Signal::kill, cause);
}

}  // namespace misfire::vm
