// IP addresses of both families, and the pools that a network gives them from.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "fakes/kit/json_body.hpp"

namespace misfire::docker {

// One of IPv4 is kept as ::ffff:a.b.c.d. Zero is no address.
using IpAddress = __uint128_t;

constexpr IpAddress ipv4(std::uint32_t number) {
  return IpAddress{0xffff} << 32 | number;
}
constexpr bool is_ipv4(IpAddress address) {
  return address >> 32 == 0xffff;
}
// Empty for zero.
std::string address_text(IpAddress address);
std::optional<IpAddress> read_address(const std::string& text);

struct Subnet {
  // "172.18.0.0/16", as it is written: `first` may have bits beyond the prefix.
  static std::optional<Subnet> read(const std::string& text);

  std::string text() const { return address_text(first) + '/' + std::to_string(bits); }
  IpAddress host_mask() const;
  Subnet masked() const { return {first & ~host_mask(), bits}; }
  IpAddress last() const { return first | host_mask(); }
  bool has(IpAddress address) const { return (address | host_mask()) == last(); }
  bool overlaps(const Subnet& other) const { return has(other.first) || other.has(first); }

  IpAddress first = 0;
  int bits = 16;
};

struct AddressPool {
  // An entry of `IPAM.Config`. Throws HttpError or NotModelled.
  static AddressPool read(const Json& entry, bool must_be_masked);

  bool is_free(IpAddress address, const std::set<IpAddress>& taken) const;
  // Zero if there is none.
  IpAddress first_free(const std::set<IpAddress>& taken) const;

  Subnet subnet{};
  Subnet range = subnet;  // Where the daemon chooses. A client may choose in all of the subnet.
  IpAddress gateway = 0;
  std::set<IpAddress> auxiliary{};
  Json given{};  // Null if the daemon chose the subnet.
};

inline constexpr Subnet bridge_subnet{ipv4(172U << 24 | 17U << 16), 16};
inline constexpr IpAddress bridge_gateway = bridge_subnet.first + 1;

}  // namespace misfire::docker
