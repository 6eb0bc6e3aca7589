#include "harness/subjects/real/dial.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>
#include <memory>

#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"

namespace misfire {
namespace {

// Leaves `errno` set if it is empty.
Descriptor connected_to(const sockaddr* address, socklen_t size) {
  auto made = opened(socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
  const timeval patience{10, 0};
  setsockopt(made.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  const int on = 1;
  setsockopt(made.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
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
  const auto colon = host.rfind(':');
  const auto port = colon == std::string::npos ? "" : host.substr(colon + 1);
  if (const auto number = parse_integer(port).value_or(0);
      number < 1 || number > UINT16_MAX || contains(host, "/")) {
    throw InputError("expected unix://PATH or http://HOST:PORT, with no TLS and no path");
  }
  const auto name = replace_all(replace_all(host.substr(0, colon), "[", ""), "]", "");
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(name.c_str(), port.c_str(), &wanted, &found))
    throw InputError(gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, freeaddrinfo);
  for (const auto* entry = found; entry != nullptr; entry = entry->ai_next) {
    if (auto made = connected_to(entry->ai_addr, entry->ai_addrlen)) return made;
  }
  return {};
}

}  // namespace

std::string host_in(const std::string& address) {
  if (address.starts_with("unix://") || (contains(address, "/") && !contains(address, "://")))
    return "";
  std::string_view host = address;
  for (const std::string_view scheme : {"tcp://", "http://"})
    host.remove_prefix(host.starts_with(scheme) ? scheme.size() : 0);
  host.remove_suffix(host.ends_with('/') ? 1 : 0);
  return std::string(host);
}

Descriptor dial(const std::string& address) {
  const auto host = host_in(address);
  auto made =
      host.empty()
          ? dial_path(address.substr(address.starts_with("unix://") ? strlen("unix://") : 0))
          : dial_host(host);
  if (!made) throw InputError(std::generic_category().message(errno));
  return made;
}

}  // namespace misfire
