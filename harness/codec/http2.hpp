// The server's end of an HTTP/2 connection, as bytes in and bytes out. It calls nobody, so its user
// is never entered from inside nghttp2, which stays behind this header.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/codec/codec.hpp"

namespace misfire {

inline constexpr std::string_view http2_preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
inline constexpr std::size_t open_stream_limit = 250;

// Whether `bytes` are one PING frame, or its answer.
inline bool is_http2_ping(std::string_view bytes) {
  return bytes.size() == 17 && bytes.starts_with(std::string_view("\0\0\x08\x06", 4));
}

using StreamId = std::int32_t;

// What comes next of one reply.
struct ReplyPart {
  std::optional<Response> head{};  // With no body.
  std::string data{};
  bool ends = false;
  Fields trailers{};
  std::size_t piece_size = 0;  // Unless it is 0, data goes out in frames of this size, each alone.
};

class Http2Connection {
 public:
  struct Arrival {
    StreamId stream = 0;
    Request request;
  };

  Http2Connection();
  ~Http2Connection();

  // Taking input throws HttpError for a client that breaks the protocol or a limit.
  void receive(std::string_view bytes);
  // The oldest request that has arrived whole, and that its client still wants.
  std::optional<Arrival> next_request();

  // The calls below do nothing to a stream that has closed.
  void write(StreamId stream, ReplyPart part);
  void reset(StreamId stream, StreamError error);
  // Takes no new requests. Those that `next_request` gave go on, except for `refused`.
  void go_away(std::optional<StreamId> refused = {});
  void abort(std::string_view reason);

  // All that flow control lets out now. Each piece is to be delivered on its own.
  std::vector<std::string> take_output();
  std::vector<StreamId> take_closed_streams();
  // One side has sent GOAWAY, and no stream is left.
  bool is_over() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace misfire
