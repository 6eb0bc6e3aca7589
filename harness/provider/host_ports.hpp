// Further ports that a service opens on the client's machine while it runs.
#pragma once

#include <cstdint>
#include <string_view>

namespace misfire {

class HostPorts {
 public:
  virtual ~HostPorts() = default;
  // Connections to that port on loopback then reach `provider`. False if the port is taken.
  virtual bool open(std::uint16_t port, std::string_view provider) = 0;
  // Breaks the connections that came through it.
  virtual void close(std::uint16_t port) = 0;
};

// A provider that is also one of these is told where to open its ports before its first request,
// if its client uses real sockets.
class PortOpener {
 public:
  virtual ~PortOpener() = default;
  virtual void use(HostPorts& ports) = 0;
};

}  // namespace misfire
