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
  // An idle run that is about to move its clock.
  struct Jump {
    std::optional<Duration> length;  // Nothing if nothing is due.
    bool fake_owes_a_reply = false;
    bool client_has_ended = false;
  };
  static constexpr Duration step = std::chrono::milliseconds(1);

  void add(const Tracee& owner, Word descriptor);
  bool were_made() const { return were_made_; }
  bool any_is_open();
  // Whether to give the peers one more `step` of real time first. Throws Unmodelled if the client
  // can only be waiting for a peer that does not answer.
  bool hold_back(const Jump& jump);
  void note_activity() { waited_ = {}; }

 private:
  Wait wait() const;

  struct Socket {
    Tracee owner;
    Word descriptor;
    ino_t inode;
  };

  std::vector<Socket> sockets_;
  bool were_made_ = false;
  Duration waited_{};
  Duration timeout_{};
};

}  // namespace misfire::tracer
