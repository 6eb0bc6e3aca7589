// Who each process of a jail takes itself to be. Without root, a namespace can have only one real
// user, so the calls that ask and change this are answered here.
#pragma once

#include <array>
#include <map>

#include "harness/clients/tracer/thread/tracee.hpp"
#include "harness/provider/jail.hpp"

namespace misfire::tracer {

class JailUsers {
 public:
  static std::vector<long> calls();

  // Returns whether it was one of those calls.
  bool answer(Syscall& call, pid_t process);

  JailUser of(pid_t process) { return {ids_[process].user[1], ids_[process].group[1]}; }
  void set(pid_t process, JailUser user) {
    ids_[process] = {{user.uid, user.uid, user.uid}, {user.gid, user.gid, user.gid}};
  }
  void inherit(pid_t parent, pid_t child) { ids_[child] = ids_[parent]; }
  void forget(pid_t process) { ids_.erase(process); }

 private:
  using Triple = std::array<int, 3>;  // Real, effective and saved.
  struct Ids {
    Triple user{};
    Triple group{};
  };

  std::map<pid_t, Ids> ids_;
};

}  // namespace misfire::tracer
