// Decides each of the client's connections: the fakes admit or refuse theirs, its own tree and the
// allowed addresses are let through, and all else is refused. It guards against mistakes, not
// against a program that is trying to get out.
#pragma once

#include <set>
#include <vector>

#include "harness/clients/bridge/bridge.hpp"
#include "harness/clients/tracer/network/address.hpp"
#include "harness/clients/tracer/network/outside.hpp"

namespace misfire::tracer {

class Guard {
 public:
  Guard(World& world, Bridge& bridge, const std::vector<std::string>& allowed);

  // At a call's entry. Returns whether `leave` must see its exit.
  bool enter(Syscall& call);
  void leave(const Syscall& exit);

  OutsideConnections& outside() { return outside_; }

 private:
  // Returns whether it has dealt with the call.
  bool redirect_to_opened_port(Syscall& call);
  void check(Syscall& call, Word pointer, Word size);
  void check_message(Syscall& call, Word header);
  // An errno, or 0 to let it through.
  int decide(const Syscall& call, const Address& address);
  bool in_own_tree(const Address& address, bool stream) const;

  World& world_;
  Bridge& bridge_;
  std::vector<std::pair<Address, Server*>> fakes_;
  std::set<Address> allowed_;
  std::set<Address> own_unix_sockets_;
  std::set<ino_t> own_inodes_;
  OutsideConnections outside_;
  std::set<Address> refused_;
};

}  // namespace misfire::tracer
