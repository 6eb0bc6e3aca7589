#include "fakes/kit/own_ports.hpp"

#include <fmt/format.h>

#include "harness/provider/message.hpp"
#include "harness/sim/random.hpp"

namespace misfire {
namespace {

constexpr int ports_in_range = 5000;

}  // namespace

OwnPorts::OwnPorts(WorldView& world, Range range, std::string_view purpose)
    : world_(world),
      range_(range),
      next_(static_cast<int>(Random(world.seed(), purpose).below(ports_in_range))) {}

int OwnPorts::open(std::string_view provider) {
  for (int tried = 0; tried < ports_in_range; ++tried) {
    const int port = static_cast<int>(range_) + next_++ % ports_in_range;
    if (host_ != nullptr && !host_->open(static_cast<std::uint16_t>(port), provider)) continue;
    world_.record().issue(std::to_string(port));
    return port;
  }
  throw NotModelled(fmt::format("an address for {}, since no port is free", provider));
}

}  // namespace misfire
