// One reply on a stream of an HTTP/2 connection.
//
// A reply has trailers if its head has the mark ":trailers", which no real header can be called. A
// stream's are its final record, written as lines of "name: value\r\n". A whole reply's are the
// headers after the mark, and only a body that has passed in full is given them.
#pragma once

#include "harness/codec/http2.hpp"

namespace misfire {

// What the streams of one connection share.
class SharedConnection {
 public:
  virtual ~SharedConnection() = default;
  virtual Http2Connection& protocol() = 0;
  // Sends what the protocol has ready.
  virtual void transmit() = 0;
  // Closes it, which damages every reply that is on its way.
  virtual void sever(Close how) = 0;
};

class Http2Codec final : public Codec, public StreamControl {
 public:
  Http2Codec(SharedConnection& connection, StreamId stream)
      : connection_(&connection), stream_(stream) {}

  // The stream has closed.
  void detach() { connection_ = nullptr; }

  bool connected() const override { return connection_ != nullptr; }
  Framing framing_for(Framing wanted) const override;
  void write(Piece piece, const Head& head) override;
  void flush() override;
  void set_piece_size(std::size_t size) override { piece_size_ = size; }
  void drop(Close how) override;
  // A request is whole before it is served.
  void read(std::string&, Framing, bool, const InputHandler&) override {}
  StreamControl* stream() override { return this; }

  void reset(StreamError error) override;
  void go_away(bool refuses_this) override;

 private:
  void write_head(const Head& head);

  SharedConnection* connection_;
  StreamId stream_;
  ReplyPart unsent_;
  std::size_t piece_size_ = 0;
  bool has_trailers_ = false;
  Fields trailers_;
  std::size_t written_ = 0;
};

}  // namespace misfire
