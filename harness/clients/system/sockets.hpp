// Reading the socket addresses that a user gives, and moving bytes without blocking.
#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>
#include <vector>

#include "harness/clients/system/descriptor.hpp"

namespace misfire {

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = 0;
};

// Empty if the text is not HOST:PORT. Throws InputError if the host is not known.
std::vector<SocketAddress> look_up(const std::string& host_and_port);
// The path in `unix://PATH`, or an address that is a bare path with a slash in it.
std::optional<std::string> socket_path_in(const std::string& address);

void enable_option(const Descriptor& socket, int level, int option);

enum class Received { bytes, nothing_yet, end, error };
// Appends at most 64 KiB to `inbox`.
Received receive_some(const Descriptor& socket, std::string& inbox);
// Returns how many of the bytes the socket had room for, or nothing if the connection is broken.
std::optional<std::size_t> send_some(const Descriptor& socket, std::string_view bytes);

}  // namespace misfire
