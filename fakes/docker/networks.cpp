#include "fakes/docker/networks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "fakes/docker/options.hpp"
#include "harness/base/strings.hpp"

namespace misfire::docker {
namespace {

IpAddress choose_address(const Network& network, const AddressPool& pool,
                         const std::string& wanted) {
  std::set<IpAddress> taken;
  for (const auto& [id, member] : network.members) taken.insert({member.address, member.address6});
  if (const auto address = read_address(wanted)) {
    if (!pool.is_free(*address, taken)) throw HttpError(403, "Address already in use");
    return *address;
  }
  if (const auto address = pool.first_free(taken)) return address;
  throw HttpError(500, fmt::format("no available IPv{} addresses on this network's address pools: "
                                   "{} ({})",
                                   is_ipv4(pool.subnet.first) ? 4 : 6, network.name, network.id));
}

std::string hardware_address_for(IpAddress address) {
  const auto number = static_cast<std::uint32_t>(address);
  return fmt::format("02:42:{:02x}:{:02x}:{:02x}:{:02x}", number >> 24, number >> 16 & 255,
                     number >> 8 & 255, number & 255);
}

AddressPool whole_pool(const Subnet& subnet) {
  return {subnet, subnet, subnet.first + 1};
}

}  // namespace

Networks::Networks(WorldView& world, Events& events, std::string_view provider)
    : world_(world), events_(events), provider_(provider), random_(world.seed(), "networks") {
  for (auto network : {Network{"bridge", "bridge", whole_pool(bridge_subnet)},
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
    return (other->pool && other->pool->subnet.overlaps(subnet)) ||
           (other->uses_ipv6 && other->pool6->subnet.overlaps(subnet));
  });
}

// The daemon has 31, and a client that leaks networks runs out of them.
AddressPool Networks::free_pool() const {
  for (std::uint32_t i = 0; i < 31; ++i) {
    const auto subnet = i < 15 ? Subnet{bridge_subnet.first + (i << 16), 16}
                               : Subnet{ipv4(192U << 24 | 168U << 16 | (i - 15) << 12), 20};
    if (is_free(subnet)) return whole_pool(subnet);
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
  if (!network.pool) network.pool = free_pool();
  if (!is_free(network.pool->subnet) || (network.uses_ipv6 && !is_free(network.pool6->subnet)))
    throw HttpError(403, "Pool overlaps with other one on this address space");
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

void Networks::check(const Network& network, const EndpointConfig& wanted,
                     std::string_view preface) {
  for (const auto& [text, pool] :
       {std::tie(wanted.address, network.pool), std::tie(wanted.address6, network.pool6)}) {
    const auto address = read_address(text);
    const bool is_chosen = pool && !pool->given.is_null();
    if (!address || (is_chosen && pool->subnet.has(*address))) continue;
    const auto why = network.is_predefined()
                         ? "user specified IP address is supported on user defined networks only"
                     : is_chosen ? "no configured subnet or ip-range contain the IP address " + text
                                 : "user specified IP address is supported only when connecting to "
                                   "networks with user configured subnets";
    throw HttpError(400, fmt::format("{}invalid endpoint settings:\n{}", preface, why));
  }
}

void Networks::join(Network& network, const std::string& container, const EndpointConfig& wanted) {
  if (network.members.contains(container)) return;
  check(network, wanted);
  const auto address = network.pool ? choose_address(network, *network.pool, wanted.address) : 0;
  const auto address6 =
      network.uses_ipv6 ? choose_address(network, *network.pool6, wanted.address6) : 0;
  const auto hardware = address == 0 ? ""
                        : wanted.hardware_address.empty()
                            ? hardware_address_for(address)
                            : lowercase(replace_all(wanted.hardware_address, "-", ":"));
  network.members[container] = {random_.text(64), address, address6, hardware};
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
