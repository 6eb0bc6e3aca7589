#include "fakes/docker/networks.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/options.hpp"
#include "harness/base/strings.hpp"

namespace misfire::docker {
namespace {

constexpr Subnet bridge_subnet{172U << 24 | 17U << 16, 16};

IpAddress choose_address(const Network& network, const std::string& wanted) {
  const auto is_free = [&](IpAddress address) {
    return address != network.gateway &&
           std::ranges::none_of(network.members,
                                [&](const auto& entry) { return entry.second.address == address; });
  };
  const auto& subnet = *network.subnet;
  if (!wanted.empty()) {
    const auto address = read_address(wanted);
    if (address <= subnet.first || address >= subnet.last()) {
      throw HttpError(400, "no configured subnet or ip-range contain the IP address " + wanted);
    }
    if (!is_free(address)) throw HttpError(403, "Address already in use");
    return address;
  }
  for (auto address = subnet.first + 1; address < subnet.last(); ++address) {
    if (is_free(address)) return address;
  }
  throw HttpError(500, fmt::format("no available IPv4 addresses on this network's address pools: "
                                   "{} ({})",
                                   network.name, network.id));
}

}  // namespace

std::string address_text(IpAddress address) {
  if (address == 0) return "";
  return fmt::format("{}.{}.{}.{}", address >> 24, address >> 16 & 255, address >> 8 & 255,
                     address & 255);
}

IpAddress read_address(const std::string& text) {
  in_addr address{};
  if (contains(text, ":")) throw NotModelled("IPv6 addresses");
  if (inet_pton(AF_INET, text.c_str(), &address) != 1)
    throw HttpError(400, "invalid IPv4 address: " + text);
  return ntohl(address.s_addr);
}

Subnet Subnet::read(const std::string& text) {
  const auto first = read_address(text.substr(0, text.find('/')));
  const auto bits = parse_integer(text.substr(text.find('/') + 1)).value_or(0);
  if (bits < 1 || bits > 30) throw HttpError(400, "invalid CIDR address: " + text);
  return {first & ~(UINT32_MAX >> bits), static_cast<int>(bits)};
}

std::string NetworkMember::hardware_address() const {
  if (address == 0) return "";
  return fmt::format("02:42:{:02x}:{:02x}:{:02x}:{:02x}", address >> 24, address >> 16 & 255,
                     address >> 8 & 255, address & 255);
}

Networks::Networks(WorldView& world, Events& events, std::string_view provider)
    : world_(world), events_(events), provider_(provider), random_(world.seed(), "networks") {
  for (auto network : {Network{"bridge", "bridge", bridge_subnet, bridge_subnet.first + 1},
                       Network{"host", "host"}, Network{"none", "null"}}) {
    network.id = random_.text(64);
    network.created = world.conditions().start - std::chrono::hours(1);
    networks_.push_back(std::make_shared<Network>(std::move(network)));
  }
}

NetworkPtr Networks::find(std::string_view reference) const {
  // A shorter prefix would make a name such as "db" mean a network in some runs only.
  constexpr std::size_t shortest_prefix = 6;
  NetworkPtr by_prefix;
  for (const auto& network : networks_) {
    if (network->name == reference) return network;
    if (reference.size() >= shortest_prefix && network->id.starts_with(reference))
      by_prefix = network;
  }
  return by_prefix;
}

NetworkPtr Networks::get(std::string_view reference) const {
  if (auto network = find(reference)) return network;
  throw HttpError(404, fmt::format("network {} not found", reference));
}

bool Networks::is_free(const Subnet& subnet) const {
  return std::ranges::none_of(networks_, [&](const NetworkPtr& other) {
    return other->subnet && other->subnet->first <= subnet.last() &&
           subnet.first <= other->subnet->last();
  });
}

// The daemon has 31, and a client that leaks networks runs out of them.
Subnet Networks::free_subnet() const {
  for (IpAddress i = 0; i < 31; ++i) {
    const auto subnet = i < 15 ? Subnet{bridge_subnet.first + (i << 16), 16}
                               : Subnet{192U << 24 | 168U << 16 | (i - 15) << 12, 20};
    if (is_free(subnet)) return subnet;
  }
  throw HttpError(404,
                  "could not find an available, non-overlapping IPv4 address pool among the "
                  "defaults to assign to the network");
}

NetworkPtr Networks::create(Network network) {
  const auto& name = network.name;
  if (is_among(name, "bridge default host none")) {
    throw HttpError(403, fmt::format("operation is not permitted on predefined {} network ", name));
  }
  if (trim(name).empty()) throw HttpError(400, "invalid name: " + name);
  if (const auto holder = find(name); holder && holder->name == name)
    throw HttpError(409, fmt::format("network with name {} already exists", name));
  if (!network.subnet) network.subnet = free_subnet();
  if (!is_free(*network.subnet)) {
    throw HttpError(403, "Pool overlaps with other one on this address space");
  }
  if (network.gateway == 0) network.gateway = network.subnet->first + 1;
  network.id = world_.record().issue(random_.text(64));
  world_.record().issue(network.id.substr(0, 12));
  network.created = world_.now();
  network.resource = world_.record().created(provider_, "network", name);
  announce(network, "create");
  return networks_.emplace_back(std::make_shared<Network>(std::move(network)));
}

void Networks::remove(const NetworkPtr& network) {
  if (network->is_predefined())
    throw HttpError(403, network->name + " is a pre-defined network and cannot be removed");
  if (!network->members.empty()) {
    throw HttpError(
        403, fmt::format("error while removing network: network {} id {} has active endpoints",
                         network->name, network->id));
  }
  world_.record().removed(*network->resource);
  announce(*network, "destroy");
  std::erase(networks_, network);
}

void Networks::join(Network& network, const std::string& container, const EndpointConfig& wanted) {
  if (network.members.contains(container)) return;
  const auto address = network.subnet ? choose_address(network, wanted.address) : 0;
  network.members[container] = {random_.text(64), address};
  announce(network, "connect", {{"container", container}});
}

void Networks::leave(Network& network, const std::string& container) {
  if (network.members.erase(container) > 0)
    announce(network, "disconnect", {{"container", container}});
}

void Networks::announce(const Network& network, std::string action, Labels attributes) {
  attributes.insert({{"name", network.name}, {"type", network.driver}});
  events_.add("network", std::move(action), network.id, std::move(attributes));
}

}  // namespace misfire::docker
