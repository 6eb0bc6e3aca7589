// A session of libssh's that never blocks. libssh talks only to a socket, so it is given one end of
// a pair, and bytes are carried to and from the other.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "harness/clients/ssh/libssh.hpp"
#include "harness/clients/system/descriptor.hpp"

namespace misfire {

class SshTransport {
 public:
  SshTransport();

  ssh_session session() const { return session_.get(); }
  bool is_over() const;

  // Offers libssh as much of `bytes` as fits, and takes that off their front.
  void offer(std::string_view& bytes);
  bool has_unread_input() const;
  // Collects what libssh has written, until it has no more.
  void collect_output();
  std::string take_output() { return std::exchange(output_, {}); }

 private:
  Descriptor outer_end_;
  std::unique_ptr<ssh_session_struct, void (*)(ssh_session)> session_;
  std::string output_;
};

}  // namespace misfire
