#include "harness/clients/bridge/forwarding.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <nlohmann/json.hpp>

#include "harness/base/big_endian.hpp"
#include "harness/base/strings.hpp"
#include "harness/clients/system/sockets.hpp"

namespace misfire {

using websocket::Opcode;

Forwarding::Forwarding(WorldView& world, Duration gathering, Descriptor socket,
                       const Request& request, ReplyWatcher watcher)
    : world_(world),
      gathering_(gathering),
      socket_(std::move(socket)),
      request_line_(request.method + ' ' + request.path),
      watcher_(std::move(watcher)),
      parser_(request.method == "HEAD") {}

void Forwarding::start(std::string request, ExchangePtr exchange) {
  outbox_ = std::move(request);
  flush();
  exchange_ = std::move(exchange);
  is_own_ = exchange_ == nullptr;
  in_the_world_ = !is_own_;
  if (!exchange_) return;
  // A client that gives up closes its socket, and a server may well stop the work then.
  exchange_->on_input_end([weak = weak_from_this()] {
    if (const auto self = weak.lock(); self && !self->is_awaited()) self->end_output();
  });
  exchange_->on_gone([weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->later(&Forwarding::on_client_gone);
  });
}

void Forwarding::leave_the_world() {
  on_client_gone();
  exchange_ = nullptr;
  in_the_world_ = false;
  digest();
}

void Forwarding::note_delivery() {
  ++deliveries_;
  if (wake_) wake_();
}

void Forwarding::later(void (Forwarding::*action)()) {
  world_.scheduler().after(gathering_, [weak = weak_from_this(), action] {
    if (const auto self = weak.lock()) (*self.*action)();
  });
}

pollfd Forwarding::descriptor() const {
  const int events = (input_ended_ ? 0 : POLLIN) | (outbox_.empty() ? 0 : POLLOUT);
  return {events == 0 ? -1 : socket_.get(), static_cast<short>(events), 0};
}

void Forwarding::acknowledge() const {
  if (open()) enable_option(socket_, IPPROTO_TCP, TCP_QUICKACK);
}

void Forwarding::write(std::string_view bytes) {
  outbox_ += bytes;
  flush();
}

void Forwarding::end_output() {
  output_ends_ = true;
  flush();
}

bool Forwarding::flush() {
  if (!open()) return false;
  const auto before = deliveries_;
  if (!outbox_.empty()) {
    const auto sent = send_some(socket_, outbox_);
    if (sent == 0U) return false;
    // A server may answer without reading all of the request.
    outbox_.erase(0, sent.value_or(outbox_.size()));
    note_delivery();
  }
  if (outbox_.empty() && std::exchange(output_ends_, false)) {
    shutdown(socket_.get(), SHUT_WR);
    note_delivery();
  }
  return deliveries_ != before;
}

bool Forwarding::pump() {
  const bool wrote = flush();
  if (!open() || input_ended_) return wrote;
  const auto received = receive_some(socket_, inbox_);
  if (received == Received::nothing_yet) return wrote;
  input_ended_ = received != Received::bytes;
  was_reset_ = received == Received::error;
  if (inbox_.size() + (reply_ ? reply_->body.size() : 0) > run_data_limit) {
    world_.record().mark_inconclusive("over_limit",
                                      fmt::format("the reply to {} is over the limit of {} MiB",
                                                  printable(request_line_), run_data_limit >> 20));
    break_off();
  } else if (!in_the_world_) {
    digest();
  } else if (!std::exchange(digest_is_due_, true)) {
    later(&Forwarding::digest);
  }
  return true;
}

void Forwarding::digest() {
  digest_is_due_ = false;
  if (!open()) return;
  try {
    if (!reply_ && (reply_ = parser_.parse_head(inbox_)) && watcher_.on_head)
      watcher_.on_head(*reply_);
    if (reply_) parser_.framing() == Framing::websocket ? take_messages() : take_body();
  } catch (const HttpError& error) {
    world_.record().mark_inconclusive("real_server_failed",
                                      fmt::format("the real server's reply to {} is not HTTP: {}",
                                                  printable(request_line_), error.what()));
    input_ended_ = true;
  }
  if (open() && input_ended_) break_off();
}

void Forwarding::take_body() {
  const auto framing = parser_.framing();
  const bool until_close = framing == Framing::until_close;
  auto pieces = until_close ? std::vector{std::exchange(inbox_, {})} : parser_.parse_body(inbox_);
  for (const auto& piece : pieces) reply_->body += piece;
  const bool done = until_close ? input_ended_ && !was_reset_ : parser_.done();
  if (done && parser_.has_trailers()) note_loss("trailers");
  // Servers also chunk a reply that is no stream, just because they did not count it first.
  const bool is_one_piece = framing == Framing::chunked && done && !streaming_ &&
                            (pieces.size() <= 1 || nlohmann::json::accept(reply_->body));
  const bool is_gathering = framing == Framing::sized && !streaming_;
  if (done && (is_gathering || is_one_piece)) {
    end(/*whole=*/true);
    if (exchange_) exchange_->reply(std::move(*reply_), framing);
    return;
  }
  // A body that takes no time goes on in one piece, as a fake's does.
  if (is_gathering && (!exchange_ || !(is_slow_ || input_ended_))) {
    if (in_the_world_ && !patience_) {
      patience_ =
          world_.scheduler().after(std::chrono::milliseconds(100), [weak = weak_from_this()] {
            if (const auto self = weak.lock()) self->stop_waiting_for_the_rest();
          });
    }
    return;
  }
  if (is_gathering) pieces = {reply_->body};
  open_stream();
  for (const auto& piece : pieces) {
    if (exchange_) exchange_->send(piece);
  }
  if (done) end(/*whole=*/true);
  if (done && exchange_) exchange_->finish();
  if (!exchange_ || !exchange_->connected()) on_client_gone();
}

void Forwarding::stop_waiting_for_the_rest() {
  is_slow_ = true;
  digest();
}

void Forwarding::note_loss(std::string_view what) {
  if (!exchange_) return;
  world_.record().mark_inconclusive(
      "not_modelled", fmt::format("misfire cannot pass on {} in the real server's reply to {}",
                                  what, printable(request_line_)));
}

void Forwarding::take_messages() {
  open_stream();
  while (const auto message = exchange_ && open() ? decoder_.decode(inbox_) : std::nullopt) {
    const auto& [opcode, payload] = *message;
    if (opcode == Opcode::ping) write(websocket::client_frame(Opcode::pong, payload));
    if (opcode == Opcode::close) {
      write(websocket::client_frame(Opcode::close, payload.substr(0, 2)));
      end(/*whole=*/true);
      exchange_->set_close(payload);
      exchange_->finish();
    }
    if (opcode >= Opcode::close) continue;
    if (payload.empty()) note_loss("an empty WebSocket message");
    reply_->body.append(payload).append(payload.ends_with('\n') ? "" : "\n");
    exchange_->send(payload, opcode == Opcode::text);
  }
  if (!exchange_ || !exchange_->connected()) on_client_gone();
}

void Forwarding::open_stream() {
  if (std::exchange(streaming_, true) || !exchange_) return;
  const auto framing = parser_.framing();
  Response head{reply_->status, reply_->headers, {}, reply_->reason};
  if (framing == Framing::until_close && head.status != 101)
    head.headers.emplace_back("Connection", "close");
  if (framing == Framing::sized)
    head.headers.emplace_back("Content-Length", std::to_string(parser_.body_size()));
  exchange_->open(std::move(head), framing);
  exchange_->on_input([weak = weak_from_this(), framing](std::string_view bytes, bool text) {
    const auto self = weak.lock();
    if (!self) return;
    if (framing != Framing::websocket) return self->write(bytes);
    self->write(websocket::client_frame(text ? Opcode::text : Opcode::binary, bytes));
  });
}

void Forwarding::on_client_gone() {
  if (!open() || is_awaited()) return;
  if (!streaming_) return close();
  if (parser_.framing() == Framing::websocket && exchange_ && !exchange_->damaged())
    write(websocket::client_frame(Opcode::close, to_big_endian(1000, 2)));
  end(/*whole=*/false);
}

void Forwarding::end(bool whole) {
  close();
  if (watcher_.on_end) watcher_.on_end(*reply_, whole);
}

void Forwarding::break_off() {
  close();
  if (exchange_) was_reset_ ? exchange_->reset() : exchange_->drop(Cause::fault);
  if (is_own_) watcher_.on_end({0}, /*whole=*/false);
}

void Forwarding::close() {
  if (patience_ && in_the_world_) world_.scheduler().cancel(*patience_);
  // Another thread's fork may hold a copy of the descriptor for a moment.
  shutdown(socket_.get(), SHUT_RDWR);
  socket_.reset();
  note_delivery();
}

}  // namespace misfire
