// A stream that is one HTTP request and its reply. The fake writes what the real service would
// send; faults and framing come after.
#pragma once

#include <memory>

#include "harness/provider/call_stream.hpp"

namespace misfire {

class Exchange : public CallStream, public std::enable_shared_from_this<Exchange> {
 public:
  virtual const Request& request() const = 0;
  virtual void reply(Response response, Framing framing = Framing::sized) = 0;
  // Starts a streamed reply, and sends its head at once. The codec adds a WebSocket's handshake.
  virtual void open(Response head, Framing framing) = 0;

  // ---- After an upgrade. Only then does the client send more than its request.

  // For that long from now, a WebSocket that has finished neither sends its close nor answers one.
  virtual void linger(Duration time) = 0;
  // The status code and reason that a WebSocket will close with, as they go on the wire.
  virtual void set_close(std::string payload) = 0;
  // While the reply's head is still on its way, the client cannot send. False if it is not. If it
  // is, `over` is called when it has arrived or the connection has ended.
  virtual bool await_upgrade(std::function<void()> over) = 0;
  // Serves another operation that arrived as a message on this WebSocket or SSH channel. On a
  // WebSocket, it takes the place of the one before.
  virtual void nest(Request request, Route route) = 0;
};

}  // namespace misfire
