// Links between containers on the default bridge, and what a container learns of other hosts: its
// variables and its /etc/hosts.
#pragma once

#include "fakes/docker/daemon.hpp"

namespace misfire::docker {

// Finds the containers that a new one's `HostConfig.Links` names. Throws HttpError.
std::vector<ContainerLink> read_links(const Daemon& daemon, const ContainerConfig& config);
// As `HostConfig.Links` shows them: "/db:/web/alias".
Words shown_links(const Daemon& daemon, const Container& container);
// Its own name, and "/web/alias" for each link to it.
Words names_with_links(const Daemon& daemon, const Container& container);
// Throws HttpError if a container that it links to is out of reach.
Words link_variables(Daemon& daemon, const Container& container);
// For a container that has joined its networks. Only one with links or extra hosts gets the file.
void write_hosts_file(Daemon& daemon, const Container& container);

}  // namespace misfire::docker
