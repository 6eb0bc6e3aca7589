// A service is always told one port, so that no run's own port reaches a trace. What it binds there
// gets a free port on loopback in its place.
#pragma once

#include <map>
#include <set>
#include <string>

#include "harness/clients/tracer/network/address.hpp"

namespace misfire::tracer {

class ServicePort {
 public:
  // By inode, the address that each was given, with no port.
  using Listeners = std::map<ino_t, Address>;

  // At a call's entry. Returns whether it changed the arguments.
  bool enter(Syscall& call);
  const Listeners& listeners() const { return listeners_; }
  void reset(Listeners listeners = {});
  // Where the service really listens. Empty if it does not.
  std::string address() const;
  // Those that it chose for itself.
  const std::set<std::string>& other_addresses() const { return others_; }

 private:
  std::map<ino_t, Address> bound_;
  Listeners listeners_;
  std::set<std::string> others_;
};

}  // namespace misfire::tracer
