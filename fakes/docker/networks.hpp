// A daemon's networks. They give containers addresses, and carry nothing.
#pragma once

#include "fakes/docker/addresses.hpp"
#include "fakes/docker/events.hpp"
#include "harness/sim/random.hpp"

namespace misfire::docker {

// A running container on a network. An address is zero if the network has none of its family.
struct NetworkMember {
  std::string endpoint_id;
  IpAddress address = 0;
  IpAddress address6 = 0;
  std::string hardware_address{};
};

struct Network {
  bool is_predefined() const { return !resource; }

  std::string name{};
  std::string driver = "bridge";
  std::optional<AddressPool> pool{};
  std::optional<AddressPool> pool6{};
  bool uses_ipv6 = false;  // Otherwise `pool6` is only shown, and checked against.
  bool internal = false;
  bool attachable = false;
  Labels labels{};
  Labels options{};
  std::string id{};
  Duration created{};
  std::optional<ResourceId> resource{};
  std::map<std::string, NetworkMember> members{};  // By the container's id.
};

using NetworkPtr = std::shared_ptr<Network>;

class Networks {
 public:
  Networks(WorldView& world, Events& events, std::string_view provider);

  const std::vector<NetworkPtr>& all() const { return networks_; }
  // By name, id or id prefix.
  NetworkPtr find(std::string_view reference) const;
  NetworkPtr get(std::string_view reference) const;
  // Without a pool of IPv4, it gets the next free one.
  NetworkPtr create(Network network);
  void remove(const NetworkPtr& network);

  // Throws HttpError if the addresses that it asks for do not fit the network.
  static void check(const Network& network, const EndpointConfig& wanted,
                    std::string_view preface = {});
  void join(Network& network, const std::string& container, const EndpointConfig& wanted);
  void leave(Network& network, const std::string& container);

 private:
  bool is_free(const Subnet& subnet) const;
  AddressPool free_pool() const;
  void announce(const Network& network, std::string action, Labels attributes = {});

  WorldView& world_;
  Events& events_;
  std::string_view provider_;
  Random random_;
  std::vector<NetworkPtr> networks_;
};

}  // namespace misfire::docker
