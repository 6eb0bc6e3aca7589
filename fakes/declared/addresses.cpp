#include "fakes/declared/addresses.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/service/message.hpp"
#include "harness/sim/random.hpp"

namespace misfire::declared {
namespace {

// Below the ports that Linux hands out, and away from those that the Docker fake chooses.
constexpr int first_address_port = 20000;
constexpr int address_ports = 5000;

}  // namespace

const FakeAddress* find_address(std::string_view variable) {
  const auto* found = std::ranges::find(fake_addresses, variable, &FakeAddress::variable);
  return found == fake_addresses.end() ? nullptr : found;
}

// With the seed the first port changes, which tells the judge that its number means nothing.
Addresses::Addresses(WorldView& world)
    : world_(world),
      next_(static_cast<int>(Random(world.seed(), "addresses").below(address_ports))) {}

std::string Addresses::url_of(const FakeAddress& address) {
  auto& port = ports_[address.provider];
  if (port == 0) port = open_port(address.provider);
  return fmt::format("{}://127.0.0.1:{}", address.scheme, port);
}

int Addresses::open_port(std::string_view provider) {
  for (int tried = 0; tried < address_ports; ++tried) {
    const int port = first_address_port + next_++ % address_ports;
    if (host_ != nullptr && !host_->open(static_cast<std::uint16_t>(port), provider)) continue;
    world_.record().issue(std::to_string(port));
    return port;
  }
  throw NotModelled(fmt::format("an address for {}, since no port is free", provider));
}

}  // namespace misfire::declared
