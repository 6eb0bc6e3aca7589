#include "fakes/routes/addresses.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace misfire::routes {

const FakeAddress* find_address(std::string_view variable) {
  const auto* found = std::ranges::find(fake_addresses, variable, &FakeAddress::variable);
  return found == fake_addresses.end() ? nullptr : found;
}

std::string Addresses::url_of(const FakeAddress& address) {
  auto& port = ports_[address.provider];
  if (port == 0) port = own_ports_.open(address.provider);
  return fmt::format("{}://127.0.0.1:{}", address.scheme, port);
}

}  // namespace misfire::routes
