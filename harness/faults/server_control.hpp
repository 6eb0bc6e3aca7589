// What a fault can do to a provider as a whole.
#pragma once

#include "harness/provider/provider.hpp"

namespace misfire {

class ServerControl {
 public:
  virtual ~ServerControl() = default;

  virtual std::string_view name() const = 0;
  virtual Provider& provider() = 0;
  // Refuses connections for `duration`, and in any case the next `attempts` of them.
  virtual void refuse(Duration duration, int attempts) = 0;
  // Holds up the TLS handshakes of the next `connections`.
  virtual void stall_handshakes(int connections) = 0;
  virtual void restart(const Restart& restart) = 0;
  // Answers each request for `path` as a gateway in front of the provider would.
  virtual void add_page(std::string path, Response page) = 0;

  // Below, `connection` is an open connection's index in the ledger.
  virtual Duration last_traffic_on(std::size_t connection) const = 0;
  // False unless it was opened by a child process of the client's.
  virtual bool signal_caller(std::size_t connection, int signal) = 0;
};

}  // namespace misfire
