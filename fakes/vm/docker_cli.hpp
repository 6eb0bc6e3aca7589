// The docker commands that read from a VM's own daemon: ps, compose ps, exec and logs.
#pragma once

#include <optional>

#include "fakes/docker/daemon.hpp"

namespace misfire::vm {

bool is_docker_command(const Words& words);

// Nothing for a command that is not one of those reads, unless the daemon is down: then every
// docker command fails.
std::optional<Script> docker_cli(const docker::Daemon& daemon, const Words& words);

}  // namespace misfire::vm
