// The ports that running containers have published. Behind each are the scenario's own routes.
#pragma once

#include "fakes/docker/container_config.hpp"
#include "fakes/guest/guest.hpp"
#include "harness/provider/host_ports.hpp"

namespace misfire::docker {

struct PublishedPort {
  Port port;
  std::string host_address;
  int host_port = 0;
};

class Ports {
 public:
  explicit Ports(WorldView& world);

  void use(HostPorts& host) { host_ = &host; }
  // Adds to `published`. Returns why not, if a port is taken.
  std::optional<std::string> publish(const PortBinding& binding,
                                     std::vector<PublishedPort>& published);
  // For a real guest, which serves what no route of the scenario does.
  void lead_to(const Guest& guest, const std::vector<PublishedPort>& published);
  void withdraw(const std::vector<PublishedPort>& published);

 private:
  bool take(const Port& on_host);
  int take_any(const std::string& protocol);

  WorldView& world_;
  HostPorts* host_ = nullptr;  // Null for a client without real sockets.
  std::set<Port> taken_;
  int next_;
};

}  // namespace misfire::docker
