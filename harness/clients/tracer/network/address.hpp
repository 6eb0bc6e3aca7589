// A socket address in a form that can be compared and shown.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/clients/tracer/thread/tracee.hpp"

namespace misfire::tracer {

struct Address {
  std::string host;  // Numeric. For a Unix socket, its real path, or "@" and its abstract name.
  std::optional<std::uint16_t> port{};

  bool is_loopback() const;
  std::string text() const;
  auto operator<=>(const Address&) const = default;
};

// The address at `pointer` in the client. Nothing if it leads to no peer, as with netlink.
std::optional<Address> read_address(const Tracee& tracee, Word pointer, Word size);

// Has a bind or a connect use `address`, in the form of the call's own family.
void replace_address(Syscall& call, const Address& address);
// The bytes of its `sockaddr`. An IPv4 host is mapped if the family is IPv6.
std::string socket_address(int family, const Address& address);
// What `--allow` names: a socket path, or HOST:PORT for every address of HOST. Throws InputError.
std::vector<Address> resolve_allowed(const std::string& text);

}  // namespace misfire::tracer
