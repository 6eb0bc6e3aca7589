// Decides each of the client's connections: the fakes admit or refuse theirs, its own tree and the
// allowed addresses are let through, and all else is refused. It guards against mistakes, not
// against a program that is trying to get out.
#pragma once

#include <set>
#include <vector>

#include "harness/subjects/process/bridge.hpp"
#include "harness/subjects/supervisor/address.hpp"

namespace misfire::supervisor {

class Guard {
 public:
  Guard(World& world, Bridge& bridge, const std::vector<std::string>& allowed);

  // At a call's entry. Returns whether `leave` must see its exit.
  bool enter(Syscall& call);
  void leave(const Syscall& entry, const Syscall& exit);

  // Whether a connection to an allowed address is open. Waiting for its peer looks like idleness.
  bool talks_to_the_outside();
  bool has_reached_outside() const { return has_reached_outside_; }

 private:
  struct Socket {
    Tracee owner;
    Word descriptor;
    ino_t inode;
  };

  // Returns whether it has dealt with the call.
  bool lead_to_opened_port(Syscall& call);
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
  std::vector<Socket> outside_;
  bool has_reached_outside_ = false;
  std::set<Address> refused_;
};

}  // namespace misfire::supervisor
