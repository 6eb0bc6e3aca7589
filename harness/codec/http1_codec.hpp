// One reply over HTTP/1.x, or over the WebSocket that it was upgraded to.
#pragma once

#include <optional>

#include "harness/codec/codec.hpp"
#include "harness/codec/websocket.hpp"

namespace misfire {

class Http1Codec final : public Codec {
 public:
  Http1Codec(Connection& connection, const Request& request)
      : connection_(&connection), request_(request) {}

  // The connection has gone on to another request, or has closed.
  void detach() { connection_ = nullptr; }

  // Between these two, the end of a WebSocket sends no close, and the peer's gets no answer.
  void hold_close() { holds_close_ = true; }
  void release_close();
  void set_close(std::string payload) { close_ = std::move(payload); }

  bool connected() const override { return connection_ != nullptr; }
  Framing framing_for(Framing wanted) const override;
  void write(Piece piece, const Head& head) override;
  void flush() override;
  void set_piece_size(std::size_t size) override { piece_size_ = size; }
  void drop(Close how) override;
  void read(std::string& input, Framing framing, bool silent, const InputHandler& handler) override;

 private:
  std::string encode_head(const Head& head, Framing framing) const;
  bool reusable(Framing framing) const;
  void end(Framing framing);

  Connection* connection_;
  const Request& request_;
  std::string unsent_;
  std::size_t piece_size_ = 0;
  websocket::Decoder decoder_;
  std::optional<std::string> close_;
  bool ended_ = false;
  bool holds_close_ = false;
  bool peer_sent_close_ = false;
};

}  // namespace misfire
