#include "harness/clients/bridge/listener.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>

#include "harness/base/input_error.hpp"
#include "harness/clients/system/sockets.hpp"

namespace misfire {
namespace {

Descriptor make_socket(int family) {
  return Descriptor(
      checked(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "socket"));
}

// Returns the port that it got.
std::uint16_t bind_loopback(const Descriptor& socket, std::uint16_t port) {
  sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  checked(bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size), "listening on loopback");
  getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin_port);
}

}  // namespace

Listener Listener::on_loopback(std::uint16_t port) {
  // Linux takes back a port that it chose when listening stops, but not one that was asked for.
  // So another socket gets one, and holds it until the listener has asked for it.
  const auto placeholder = make_socket(AF_INET);
  if (port == 0) port = bind_loopback(placeholder, 0);
  enable_option(placeholder, SOL_SOCKET, SO_REUSEADDR);
  Listener listener;
  listener.socket_ = make_socket(AF_INET);
  enable_option(listener.socket_, SOL_SOCKET, SO_REUSEADDR);
  enable_option(listener.socket_, IPPROTO_TCP, TCP_NODELAY);
  listener.port_ = bind_loopback(listener.socket_, port);
  listener.open();
  return listener;
}

Listener Listener::at_path(std::string path) {
  if (path.size() >= sizeof sockaddr_un::sun_path) {
    throw InputError(
        fmt::format("the socket path {} is too long; set TMPDIR to a shorter folder", path));
  }
  Listener listener;
  listener.path_ = std::move(path);
  listener.open();
  return listener;
}

std::string Listener::url() const {
  return path_.empty() ? fmt::format("http://127.0.0.1:{}", port_) : "unix://" + path_;
}

void Listener::open() {
  if (std::exchange(open_, true)) return;
  if (!path_.empty()) {
    sockaddr_un address{AF_UNIX, {}};
    path_.copy(address.sun_path, sizeof address.sun_path - 1);
    unlink(path_.c_str());
    socket_ = make_socket(AF_UNIX);
    checked(bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address),
            path_.c_str());
  }
  checked(listen(socket_.get(), SOMAXCONN), "listen");
}

void Listener::close(bool remove_file) {
  if (!std::exchange(open_, false)) return;
  shutdown(socket_.get(), SHUT_RDWR);
  if (path_.empty()) return;
  socket_.reset();
  if (remove_file) unlink(path_.c_str());
}

Descriptor Listener::accept_expected() {
  constexpr int timeout_in_milliseconds = 5000;
  pollfd waiting{descriptor(), POLLIN, 0};
  poll(&waiting, 1, timeout_in_milliseconds);
  return accept();
}

Descriptor Listener::accept() {
  return opened(accept4(descriptor(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC),
                "accepting a connection");
}

// Another thread's fork may hold a copy of the descriptor for a moment, so `close` alone is not
// sure to reach the client at once.
void hang_up(const Descriptor& socket, bool reset) {
  if (reset) {
    const sockaddr nowhere{AF_UNSPEC, {}};
    static_cast<void>(connect(socket.get(), &nowhere, sizeof nowhere));
    return;
  }
  shutdown(socket.get(), SHUT_RDWR);
  // Closing with unread input would turn this into a reset.
  std::array<char, 4096> unread{};
  while (recv(socket.get(), unread.data(), unread.size(), 0) > 0) continue;
}

}  // namespace misfire
