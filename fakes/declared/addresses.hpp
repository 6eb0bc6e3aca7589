// The fakes' addresses, for replies that send a client on to one of them.
//
// The ports in the client's variables differ from run to run, so none may reach a reply. Each fake
// gets a further port here, whose number follows from the seed.
#pragma once

#include <array>
#include <map>
#include <string>

#include "harness/service/host_ports.hpp"
#include "harness/service/world_view.hpp"

namespace misfire::declared {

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

// Null if no fake has such a variable.
const FakeAddress* find_address(std::string_view variable);

class Addresses {
 public:
  explicit Addresses(WorldView& world);

  void use(HostPorts& host) { host_ = &host; }
  // Opens the port if it is not open yet.
  std::string url_of(const FakeAddress& address);

 private:
  int open_port(std::string_view provider);

  WorldView& world_;
  HostPorts* host_ = nullptr;  // Null for a client without real sockets.
  int next_;
  std::map<std::string_view, int> ports_;  // By provider.
};

}  // namespace misfire::declared
