// A daemon's networks. They give containers addresses, and carry nothing.
#pragma once

#include "fakes/docker/events.hpp"
#include "harness/sim/random.hpp"

namespace misfire::docker {

using IpAddress = std::uint32_t;

std::string address_text(IpAddress address);
// Throws NotModelled for anything but IPv4.
IpAddress read_address(const std::string& text);

struct Subnet {
  // "172.18.0.0/16". Throws HttpError or NotModelled.
  static Subnet read(const std::string& text);

  std::string text() const { return address_text(first) + '/' + std::to_string(bits); }
  IpAddress last() const { return first | UINT32_MAX >> bits; }

  IpAddress first = 0;
  int bits = 16;
};

// A running container on a network.
struct NetworkMember {
  std::string endpoint_id;
  IpAddress address = 0;  // Zero on a network without addresses.

  std::string hardware_address() const;
};

struct Network {
  bool is_predefined() const { return !resource; }

  std::string name{};
  std::string driver = "bridge";
  std::optional<Subnet> subnet{};
  IpAddress gateway = 0;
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
  // Without a subnet, it gets the next free one.
  NetworkPtr create(Network network);
  void remove(const NetworkPtr& network);

  void join(Network& network, const std::string& container, const EndpointConfig& wanted);
  void leave(Network& network, const std::string& container);

 private:
  bool is_free(const Subnet& subnet) const;
  Subnet free_subnet() const;
  void announce(const Network& network, std::string action, Labels attributes = {});

  WorldView& world_;
  Events& events_;
  std::string_view provider_;
  Random random_;
  std::vector<NetworkPtr> networks_;
};

}  // namespace misfire::docker
