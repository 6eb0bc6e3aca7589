// A socket address in a form that can be compared and shown.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/subjects/supervisor/tracee.hpp"

namespace misfire::supervisor {

struct Address {
  std::string host;  // Numeric. For a Unix socket, its real path, or "@" and its abstract name.
  std::optional<std::uint16_t> port{};

  bool is_loopback() const;
  std::string text() const;
  auto operator<=>(const Address&) const = default;
};

// The address at `pointer` in the client. Nothing if it leads to no peer, as with netlink.
std::optional<Address> read_address(const Tracee& tracee, Word pointer, Word size);

// What `--allow` names: a socket path, or HOST:PORT for every address of HOST. Throws InputError.
std::vector<Address> resolve_allowed(const std::string& text);

}  // namespace misfire::supervisor
