// The seam between a reply in pieces and the bytes of one protocol.
#pragma once

#include <functional>
#include <string>

#include "harness/history/operation.hpp"
#include "harness/provider/message.hpp"
#include "harness/sim/link.hpp"

namespace misfire {

struct Piece {
  enum class Kind { head, data, final_record, end };
  Kind kind = Kind::data;
  std::string bytes{};
  bool text = false;         // A WebSocket text message.
  std::size_t withheld = 0;  // Bytes that the framing announces but that never come.
};

struct Head {
  Response response;  // With no body.
  Framing framing = Framing::sized;
  std::size_t body_size = 0;
};

// What a codec writes to.
class Connection {
 public:
  enum class Next { another_request, peer_closes, close };

  virtual ~Connection() = default;
  virtual void send(std::string bytes) = 0;
  virtual void reply_ended(Next next) = 0;
  virtual void close(Close how) = 0;
};

// The error codes of HTTP/2.
enum class StreamError {
  no_error = 0,
  protocol_error = 1,
  internal_error = 2,
  refused_stream = 7,
  cancel = 8,
  enhance_your_calm = 11,
};

// What can be done only to a request that shares its connection with others.
class StreamControl {
 public:
  virtual ~StreamControl() = default;
  virtual void reset(StreamError error) = 0;
  // The connection takes no new requests, and closes after the last one that it has taken.
  virtual void go_away(bool refuses_this) = 0;
};

// Carries one reply, and what the client sends after an upgrade.
class Codec {
 public:
  using InputHandler = std::function<void(std::string_view bytes, bool text)>;

  virtual ~Codec() = default;

  virtual bool connected() const = 0;
  // The nearest that this protocol has.
  virtual Framing framing_for(Framing wanted) const = 0;
  // Bytes wait until `flush`, or the reply's end.
  virtual void write(Piece piece, const Head& head) = 0;
  virtual void flush() = 0;
  // Each flush is sent in pieces of this size, or whole if it is 0.
  virtual void set_piece_size(std::size_t size) = 0;
  virtual void drop(Close how) = 0;
  // Nothing more of the reply crosses the connection, which stays open.
  virtual void fall_silent() { is_silent_ = true; }
  virtual bool is_silent() const { return is_silent_; }
  // Takes what it can from `input`. A `silent` peer answers neither a ping nor a close.
  virtual void read(std::string& input, Framing framing, bool silent,
                    const InputHandler& handler) = 0;
  // Controls the request's HTTP/2 stream. Null if the request has the connection to itself.
  virtual StreamControl* stream() { return nullptr; }

 private:
  bool is_silent_ = false;
};

}  // namespace misfire
