// The docker commands that read from a VM's own daemon: ps, compose ps, exec and logs.
#pragma once

#include <optional>

#include "fakes/docker/daemon.hpp"

namespace misfire::vm {

bool is_docker_command(const Words& words);

// Other verbs are opaque programs.
guest::Task<int> docker_cli(docker::Daemon& daemon, guest::Process& process);

}  // namespace misfire::vm
