// What sshd does with a session channel. docs/ssh.md lists what is modelled.
#pragma once

#include "fakes/machine/fleet.hpp"
#include "fakes/ssh/open_files.hpp"

namespace misfire::vm::ssh {

class Service {
 public:
  explicit Service(Fleet& fleet) : fleet_(fleet) {}

  Route route(const Request& request);

 private:
  Route route_command(const Request& request);
  Route route_subsystem(const Request& request);
  // Null if the VM is down. The connection has then been broken.
  Machine* reach(Exchange& channel);

  Fleet& fleet_;
  UnsavedWrites unsaved_;
};

}  // namespace misfire::vm::ssh
