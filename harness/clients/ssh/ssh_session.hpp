// The server's end of one SSH connection, between two buffers. A world sees only the events of
// harness/codec/ssh_events.hpp. libssh stays behind this header.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace misfire {

class SshSession {
 public:
  // The server's greeting is ready at once.
  SshSession();
  ~SshSession();

  // Takes bytes from the wire, and returns the events that they carried.
  std::string decrypt(std::string_view bytes);
  // Takes whole events. What the client has no room for yet is sent when it has.
  void encrypt(std::string_view events);
  // What is ready for the wire.
  std::string take_output();

  bool has_signed_in() const;
  // The world has ordered silence, so no more input is read.
  bool is_silent() const;
  bool input_ended() const;
  // Why the two sides could not agree on a key. Empty if they could, or have yet to.
  const std::string& failure() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace misfire
