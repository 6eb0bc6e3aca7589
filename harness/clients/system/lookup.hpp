// The addresses of a HOST:PORT that the user gave.
#pragma once

#include <sys/socket.h>

#include <string>
#include <vector>

namespace misfire {

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = 0;
};

// Empty if the text is not HOST:PORT. Throws InputError if the host is not known.
std::vector<SocketAddress> look_up(const std::string& host_and_port);

}  // namespace misfire
