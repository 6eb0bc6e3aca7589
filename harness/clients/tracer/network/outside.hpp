// The client's open connections to allowed addresses. Their peers answer in real time, while the
// client looks idle.
#pragma once

#include <vector>

#include "harness/clients/tracer/thread/tracee.hpp"

namespace misfire::tracer {

class OutsideConnections {
 public:
  // How plainly a thread is waiting for one of them.
  enum class Wait { none, among_others, for_it };

  void add(const Tracee& owner, Word descriptor);
  bool were_made() const { return were_made_; }
  bool any_is_open();
  // For an idle tree.
  Wait wait() const;

 private:
  struct Socket {
    Tracee owner;
    Word descriptor;
    ino_t inode;
  };

  std::vector<Socket> sockets_;
  bool were_made_ = false;
};

}  // namespace misfire::tracer
