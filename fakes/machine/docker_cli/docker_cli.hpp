// `docker` and `docker-compose` in a VM. They act on that VM's own daemon.
#pragma once

#include "fakes/docker/daemon.hpp"

namespace misfire::vm {

bool is_docker_command(const Words& words);

// What it does not model is an opaque program, unless the daemon is down: then every verb fails.
guest::Task<int> docker_cli(WorldView& world, docker::Daemon& daemon, guest::Process& process);

}  // namespace misfire::vm
