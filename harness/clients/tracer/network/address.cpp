#include "harness/clients/tracer/network/address.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/un.h>

#include <array>
#include <filesystem>

#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/clients/system/sockets.hpp"

namespace misfire::tracer {
namespace {

Address unix_address(const std::filesystem::path& path) {
  std::error_code unresolved;
  const auto real = std::filesystem::weakly_canonical(std::filesystem::absolute(path), unresolved);
  return {(unresolved ? path : real).string()};
}

Address internet_address(const sockaddr_storage& storage) {
  std::array<char, INET6_ADDRSTRLEN> host{};
  if (storage.ss_family == AF_INET) {
    const auto& address = reinterpret_cast<const sockaddr_in&>(storage);
    return {inet_ntop(AF_INET, &address.sin_addr, host.data(), host.size()),
            ntohs(address.sin_port)};
  }
  const auto& address = reinterpret_cast<const sockaddr_in6&>(storage);
  const bool mapped = IN6_IS_ADDR_V4MAPPED(&address.sin6_addr);
  return {inet_ntop(mapped ? AF_INET : AF_INET6, &address.sin6_addr.s6_addr[mapped ? 12 : 0],
                    host.data(), host.size()),
          ntohs(address.sin6_port)};
}

}  // namespace

bool Address::is_loopback() const {
  return port && (host.starts_with("127.") || host == "::1" || host == "0.0.0.0" || host == "::");
}

std::string Address::text() const {
  if (!port) return host;
  return contains(host, ":") ? fmt::format("[{}]:{}", host, *port)
                             : fmt::format("{}:{}", host, *port);
}

std::optional<Address> read_address(const Tracee& tracee, Word pointer, Word size) {
  sockaddr_storage storage{};
  const auto length = std::min<std::size_t>(static_cast<socklen_t>(size), sizeof storage - 1);
  if (pointer == 0 || length < sizeof storage.ss_family) return std::nullopt;
  tracee.read_into(pointer, &storage, length);
  const auto family = storage.ss_family;
  if (family == AF_UNSPEC || family == AF_NETLINK || family == AF_ALG) return std::nullopt;
  if (family == AF_INET || family == AF_INET6) return internet_address(storage);
  if (family != AF_UNIX) return Address{fmt::format("an address of family {}", family)};
  const char* name = reinterpret_cast<const char*>(&storage) + offsetof(sockaddr_un, sun_path);
  if (name[0] == '\0') return Address{fmt::format("@{}", name + 1)};
  return unix_address(std::filesystem::path(tracee.proc("cwd")) / name);
}

std::string socket_address(int family, const Address& address) {
  const auto port = htons(address.port.value());
  if (family == AF_INET) {
    const sockaddr_in four{AF_INET, port, {inet_addr(address.host.c_str())}, {}};
    return {reinterpret_cast<const char*>(&four), sizeof four};
  }
  sockaddr_in6 six{AF_INET6, port, 0, {}, 0};
  const auto host = (contains(address.host, ":") ? "" : "::ffff:") + address.host;
  inet_pton(AF_INET6, host.c_str(), &six.sin6_addr);
  return {reinterpret_cast<const char*>(&six), sizeof six};
}

// The program's own address may be read-only or shared, so a copy goes below its stack.
void replace_address(Syscall& call, const Address& address) {
  constexpr Word red_zone = 128;
  const auto bytes = socket_address(call.tracee().read<sa_family_t>(call.argument(1)), address);
  const Word copy = (call.registers().rsp - red_zone - bytes.size()) & ~Word{7};
  call.tracee().write_bytes(copy, bytes.data(), bytes.size());
  call.set_argument(1, copy);
  call.set_argument(2, bytes.size());
}

std::vector<Address> resolve_allowed(const std::string& text) {
  if (text.starts_with('@')) return {{text}};
  if (const auto path = socket_path_in(text)) return {unix_address(*path)};
  try {
    std::vector<Address> addresses;
    for (const auto& found : look_up(text)) addresses.push_back(internet_address(found.storage));
    if (addresses.empty()) throw InputError("expected HOST:PORT or the path of a socket");
    return addresses;
  } catch (const InputError& error) {
    throw InputError(fmt::format("--allow {}: {}", printable(text), error.what()));
  }
}

}  // namespace misfire::tracer
