#include "fakes/docker/ports.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/guest/kernel/kernel.hpp"
#include "harness/sim/random.hpp"

namespace misfire::docker {
namespace {

constexpr std::string_view provider_of_declared_routes = "http";
// Above those that Linux hands out, so that none can be one of the client's or a fake's by chance.
constexpr int first_chosen_port = 61000;
constexpr int chosen_ports = UINT16_MAX + 1 - first_chosen_port;

}  // namespace

// With the seed the first port changes, which tells the judge that its number means nothing.
Ports::Ports(WorldView& world)
    : world_(world), next_(static_cast<int>(Random(world.seed(), "ports").below(chosen_ports))) {}

bool Ports::take(const Port& on_host) {
  if (taken_.contains(on_host)) return false;
  if (host_ != nullptr && on_host.protocol == "tcp" &&
      !host_->open(on_host.number, provider_of_declared_routes)) {
    return false;
  }
  return taken_.insert(on_host).second;
}

int Ports::take_any(const std::string& protocol) {
  for (int tried = 0; tried < chosen_ports; ++tried) {
    const int number = first_chosen_port + next_++ % chosen_ports;
    if (!take({number, protocol})) continue;
    world_.record().issue(std::to_string(number));
    return number;
  }
  return 0;
}

std::optional<std::string> Ports::publish(const PortBinding& binding,
                                          std::vector<PublishedPort>& published) {
  const auto& protocol = binding.port.protocol;
  int chosen = binding.first == 0 ? take_any(protocol) : 0;
  for (int number = binding.first; chosen == 0 && number != 0 && number <= binding.last; ++number) {
    // One container may ask for a port on each of two addresses.
    const bool has_it = std::ranges::any_of(published, [&](const PublishedPort& other) {
      return other.host_port == number && other.port == binding.port;
    });
    if (has_it || take({number, protocol})) chosen = number;
  }
  const auto address = binding.host_address.empty() ? "0.0.0.0" : binding.host_address;
  if (chosen == 0) {
    if (!taken_.contains({binding.last, protocol})) {
      world_.record().mark_inconclusive(
          "port_in_use", fmt::format("misfire could not open port {} on this machine for a "
                                     "container; let Docker choose one",
                                     binding.first));
    }
    return fmt::format("Bind for {}:{} failed: port is already allocated", address, binding.first);
  }
  published.push_back({binding.port, address, chosen});
  if (binding.host_address.empty()) published.push_back({binding.port, "::", chosen});
  return std::nullopt;
}

void Ports::lead_to(const Guest& guest, const std::vector<PublishedPort>& published) {
  for (const auto& [port, address, number] : published) {
    if (port.protocol != "tcp") continue;
    world_.real_ports()[number] = [guest, inner = port.number](const ExchangePtr& exchange,
                                                               ReplyWatcher watcher) {
      guest.kernel().real_side()->serve(inner, exchange, std::move(watcher));
    };
  }
}

void Ports::withdraw(const std::vector<PublishedPort>& published) {
  for (const auto& [port, address, number] : published) {
    if (port.protocol == "tcp") world_.real_ports().erase(number);
    if (taken_.erase({number, port.protocol}) > 0 && host_ != nullptr && port.protocol == "tcp")
      host_->close(number);
  }
}

}  // namespace misfire::docker
