// The fakes' addresses, for replies that send a client on to one of them.
//
// The ports in the client's variables differ from run to run, so none may reach a reply. Each fake
// gets a further port here, whose number follows from the seed.
#pragma once

#include <array>
#include <map>
#include <string>

#include "fakes/kit/own_ports.hpp"

namespace misfire::routes {

struct FakeAddress {
  const char* variable;
  std::string_view provider;
  std::string_view scheme = "http";
};

inline constexpr std::array<FakeAddress, 6> fake_addresses{{{"MISFIRE_HTTP_URL", "http"},
                                                            {"MISFIRE_SANDBOX_URL", "sandbox"},
                                                            {"MISFIRE_VM_URL", "vm"},
                                                            {"E2B_API_URL", "vm"},
                                                            {"E2B_SANDBOX_URL", "vm"},
                                                            {"DOCKER_HOST", "docker", "tcp"}}};

// Returns null if no fake has its address in this variable.
const FakeAddress* find_address(std::string_view variable);

class Addresses {
 public:
  explicit Addresses(WorldView& world)
      : own_ports_(world, OwnPorts::Range::declared, "addresses") {}

  void use(HostPorts& host) { own_ports_.use(host); }
  // Opens the port if it is not open yet.
  std::string url_of(const FakeAddress& address);

 private:
  OwnPorts own_ports_;
  std::map<std::string_view, int> ports_;  // By provider.
};

}  // namespace misfire::routes
