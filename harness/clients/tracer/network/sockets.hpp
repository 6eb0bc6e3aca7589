// Finds sockets, and the processes that hold them, in /proc.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

namespace misfire::tracer {

enum class SocketKind { listening, connected, datagram };

// The sockets of this machine whose own end is on `port`.
std::vector<ino_t> sockets_on(std::uint16_t port, SocketKind kind);
// Nothing if that socket does not listen.
std::optional<std::uint16_t> listening_port_of(ino_t inode, bool ipv6);
// Which of `processes` is at the other end of our `socket`.
std::optional<pid_t> peer_among(const std::set<pid_t>& processes, int socket);

}  // namespace misfire::tracer
