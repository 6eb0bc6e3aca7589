#include "harness/clients/system/lookup.hpp"

#include <netdb.h>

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

}  // namespace misfire
