// The server's end of one TLS connection, between two buffers. A world sees only what is inside.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "harness/clients/tls/authority.hpp"

struct ssl_st;

namespace misfire {

class TlsSession {
 public:
  explicit TlsSession(const Authority& authority);

  static bool starts_with_hello(std::string_view bytes) { return bytes.starts_with('\x16'); }

  // Takes bytes from the wire, and returns what they carried.
  std::string decrypt(std::string_view bytes);
  void encrypt(std::string_view bytes);
  // Sends close_notify.
  void close();
  // What is ready for the wire.
  std::string take_output();

  bool input_ended() const { return input_ended_; }
  // Why the handshake failed. Empty if it did not.
  const std::string& failure() const { return failure_; }
  // Whether it was the client that ended it, as one does that doubts the certificate.
  bool was_turned_down() const { return was_turned_down_; }

 private:
  std::shared_ptr<ssl_st> ssl_;
  bool input_ended_ = false;
  bool was_turned_down_ = false;
  std::string failure_;
};

}  // namespace misfire
