#include "harness/codec/http1_codec.hpp"

#include <fmt/format.h>

#include <utility>

#include "harness/codec/http.hpp"

namespace misfire {

using websocket::Opcode;

Framing Http1Codec::framing_for(Framing wanted) const {
  return wanted == Framing::chunked && request_.http_1_0 ? Framing::until_close : wanted;
}

bool Http1Codec::reusable(Framing framing) const {
  return request_.keep_alive && (framing == Framing::sized || framing == Framing::chunked);
}

std::string Http1Codec::encode_head(const Head& head, Framing framing) const {
  Fields own;
  if (framing == Framing::websocket) {
    own = websocket::handshake(request_);
  } else if (request_.http_1_0 && reusable(framing)) {
    own = {{"Connection", "keep-alive"}};
  } else if (!request_.keep_alive && head.response.status != 101) {
    own = {{"Connection", "close"}};
  }
  if (own.empty()) return serialize_head(head.response, framing, head.body_size);
  auto response = head.response;
  response.headers.insert(response.headers.end(), own.begin(), own.end());
  return serialize_head(response, framing, head.body_size);
}

void Http1Codec::write(Piece piece, const Head& head) {
  const auto framing = framing_for(head.framing);
  if (piece.kind == Piece::Kind::end) return end(framing);
  const auto announced = piece.bytes.size() + piece.withheld;
  auto bytes = std::move(piece.bytes);
  if (piece.kind == Piece::Kind::head) {
    bytes = encode_head(head, framing);
  } else if (framing == Framing::chunked) {
    bytes = fmt::format("{:x}\r\n{}{}", announced, bytes, piece.withheld > 0 ? "" : "\r\n");
  } else if (framing == Framing::websocket) {
    bytes.insert(0, websocket::frame_header(piece.text ? Opcode::text : Opcode::binary, announced));
  }
  unsent_ = unsent_.empty() ? std::move(bytes) : std::move(unsent_) + bytes;
}

void Http1Codec::end(Framing framing) {
  using Next = Connection::Next;
  const bool is_websocket = framing == Framing::websocket;
  ended_ = true;
  if (is_websocket && holds_close_) return flush();
  if (framing == Framing::chunked) unsent_ += "0\r\n\r\n";
  if (is_websocket)
    unsent_ += close_ ? websocket::frame(Opcode::close, *close_) : websocket::close_frame();
  flush();
  connection_->reply_ended(is_websocket && !peer_sent_close_ ? Next::peer_closes
                           : reusable(framing)               ? Next::another_request
                                                             : Next::close);
}

void Http1Codec::release_close() {
  holds_close_ = false;
  if (ended_ && connected()) end(Framing::websocket);
}

void Http1Codec::flush() {
  auto bytes = std::exchange(unsent_, {});
  if (bytes.empty() || !connected()) return;
  if (piece_size_ == 0) return connection_->send(std::move(bytes));
  for (std::size_t at = 0; at < bytes.size(); at += piece_size_)
    connection_->send(bytes.substr(at, piece_size_));
}

void Http1Codec::drop(Close how) {
  flush();
  if (connected()) connection_->close(how);
}

void Http1Codec::read(std::string& input, Framing framing, bool silent,
                      const InputHandler& handler) {
  if (framing != Framing::websocket) return handler(std::exchange(input, {}), false);
  while (connected()) {
    const auto message = decoder_.decode(input);
    if (!message) return;
    const auto opcode = message->opcode;
    if (opcode == Opcode::close && ended_ && holds_close_) {
      peer_sent_close_ = true;
    } else if (opcode == Opcode::close && (ended_ || !silent)) {
      // The answer to a close has the same status code.
      if (!ended_) unsent_ += websocket::frame(Opcode::close, message->payload.substr(0, 2));
      return drop(Close::fin);
    }
    if (ended_) continue;
    if (opcode == Opcode::ping && !silent) {
      unsent_ += websocket::frame(Opcode::pong, message->payload);
      flush();
    }
    if (opcode < Opcode::close) handler(message->payload, opcode == Opcode::text);
  }
}

}  // namespace misfire
