// A port for an address that a fake hands out. The one in the client's variables differs from run
// to run, so it must not reach a reply.
#pragma once

#include <string_view>

#include "harness/provider/host_ports.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire {

class OwnPorts {
 public:
  // Below the ports that Linux hands out, and away from those that the Docker fake chooses.
  enum class Range { declared = 20000, sandbox = 25000 };

  // The first port follows from the seed and `purpose`, which tells the judge that its number
  // means nothing.
  OwnPorts(WorldView& world, Range range, std::string_view purpose);

  void use(HostPorts& host) { host_ = &host; }
  // Opens the next free port. Throws NotModelled if there is none.
  int open(std::string_view provider);

 private:
  WorldView& world_;
  Range range_;
  int next_;
  HostPorts* host_ = nullptr;  // Null for a client without real sockets.
};

}  // namespace misfire
