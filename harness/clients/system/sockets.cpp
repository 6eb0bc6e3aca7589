#include "harness/clients/system/sockets.hpp"

#include <netdb.h>

#include <array>
#include <cstring>
#include <memory>

#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"

namespace misfire {

std::vector<SocketAddress> look_up(const std::string& host_and_port) {
  const auto colon = host_and_port.rfind(':');
  const auto port =
      colon == std::string::npos ? 0 : parse_integer(host_and_port.substr(colon + 1)).value_or(0);
  if (port < 1 || port > UINT16_MAX || contains(host_and_port, "/")) return {};
  const auto host = replace_all(replace_all(host_and_port.substr(0, colon), "[", ""), "]", "");
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found))
    throw InputError(gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, freeaddrinfo);
  std::vector<SocketAddress> addresses;
  for (const auto* entry = found; entry != nullptr; entry = entry->ai_next) {
    auto& address = addresses.emplace_back();
    std::memcpy(&address.storage, entry->ai_addr, entry->ai_addrlen);
    address.size = entry->ai_addrlen;
  }
  return addresses;
}

std::optional<std::string> socket_path_in(const std::string& address) {
  if (address.starts_with("unix://")) return address.substr(std::strlen("unix://"));
  if (contains(address, "/") && !contains(address, "://")) return address;
  return std::nullopt;
}

void enable_option(const Descriptor& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.get(), level, option, &on, sizeof on);
}

Received receive_some(const Descriptor& socket, std::string& inbox) {
  std::array<char, 65536> block;  // NOLINT: filled by the read
  const auto count = recv(socket.get(), block.data(), block.size(), 0);
  if (count < 0) return errno == EAGAIN ? Received::nothing_yet : Received::error;
  inbox.append(block.data(), static_cast<std::size_t>(count));
  return count == 0 ? Received::end : Received::bytes;
}

std::optional<std::size_t> send_some(const Descriptor& socket, std::string_view bytes) {
  const auto count = send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count < 0 && errno != EAGAIN) return std::nullopt;
  return count < 0 ? 0 : static_cast<std::size_t>(count);
}

}  // namespace misfire
