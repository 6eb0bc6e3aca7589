#include "harness/clients/bridge/dial.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "harness/base/input_error.hpp"
#include "harness/clients/system/sockets.hpp"

namespace misfire {
namespace {

// Leaves `errno` set if it is empty.
Descriptor connected_to(const sockaddr* address, socklen_t size) {
  auto made = opened(socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
  const timeval timeout{10, 0};
  setsockopt(made.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  enable_option(made, IPPROTO_TCP, TCP_NODELAY);
  if (connect(made.get(), address, size) != 0) return {};
  fcntl(made.get(), F_SETFL, O_NONBLOCK);
  return made;
}

Descriptor dial_path(std::string_view path) {
  sockaddr_un address{AF_UNIX, {}};
  if (path.size() >= sizeof address.sun_path) throw InputError("the socket's path is too long");
  path.copy(address.sun_path, path.size());
  return connected_to(reinterpret_cast<sockaddr*>(&address), sizeof address);
}

Descriptor dial_host(const std::string& host) {
  const auto addresses = look_up(host);
  if (addresses.empty())
    throw InputError("expected unix://PATH or http://HOST:PORT, with no TLS and no path");
  for (const auto& [storage, size] : addresses) {
    if (auto made = connected_to(reinterpret_cast<const sockaddr*>(&storage), size)) return made;
  }
  return {};
}

}  // namespace

std::string host_in(const std::string& address) {
  if (socket_path_in(address)) return "";
  std::string_view host = address;
  for (const std::string_view scheme : {"tcp://", "http://"})
    host.remove_prefix(host.starts_with(scheme) ? scheme.size() : 0);
  host.remove_suffix(host.ends_with('/') ? 1 : 0);
  return std::string(host);
}

Descriptor dial(const std::string& address) {
  const auto host = host_in(address);
  auto made = host.empty() ? dial_path(socket_path_in(address).value_or(address)) : dial_host(host);
  if (!made) throw InputError(std::generic_category().message(errno));
  return made;
}

}  // namespace misfire
