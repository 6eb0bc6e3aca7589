#include "harness/world/exchange.hpp"

#include <fmt/format.h>

#include "harness/base/strings.hpp"
#include "harness/codec/websocket.hpp"
#include "harness/faults/effect.hpp"
#include "harness/world/session.hpp"
#include "harness/world/world.hpp"

namespace misfire {

using Kind = Piece::Kind;

namespace {

std::optional<std::size_t> broken_predecessor(const Ledger& ledger, std::size_t index) {
  const auto& call = ledger.calls[index];
  if (ledger.firings.empty() || (call.traits & trait::starts_command) != 0) return std::nullopt;
  while (index-- > 0) {
    const auto& earlier = ledger.calls[index];
    if (earlier.operation != call.operation || earlier.target != call.target) continue;
    return earlier.shape.streamed && earlier.damaged ? std::optional(index) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

struct Exchange::Upgraded {
  std::function<void(std::string_view, bool)> on_input;
  std::function<void()> on_input_end;
  websocket::Decoder decoder;
  ExchangePtr nested;
};

void Exchange::begin(Session& session, Request request, Route route, Exchange* outer) {
  const auto exchange = std::make_shared<Exchange>(session, std::move(request), outer);
  if (outer != nullptr) {
    if (outer->upgraded_->nested) outer->upgraded_->nested->detach();
    outer->upgraded_->nested = exchange;
  } else {
    session.adopt(exchange);
  }
  auto& world = exchange->world_;
  exchange->call_ = world.ledger().calls.size();
  Call& call = world.ledger().calls.emplace_back();
  call.asked = world.stamp();
  call.operation = route.operation;
  call.traits = (route.operation->traits | trait::transport) & ~route.lacks;
  call.request_line = exchange->request_.method + ' ' + exchange->request_.path;
  call.command = std::move(route.command);
  call.target = std::move(route.target);
  call.connection = session.connection();
  call.reused = session.count_request() > 1;

  exchange->serve_ = std::move(route.serve);
  exchange->effects_ = world.injector().strike(*exchange);
  for (const auto& effect : exchange->effects_) {
    if (!effect->admit()) return;
  }
  exchange->serve();
}

Exchange::Exchange(Session& session, Request request, Exchange* outer)
    : session_(&session),
      server_(session.server()),
      world_(server_.world()),
      outer_(outer),
      request_(std::move(request)) {}

Exchange::~Exchange() = default;

Call& Exchange::call() {
  return world_.ledger().calls[call_];
}

void Exchange::serve() {
  try {
    std::exchange(serve_, nullptr)(shared_from_this());
  } catch (const HttpError& error) {
    fail(error.status(), error.what());
  } catch (const NotModelled& error) {
    fail(501, server_.not_modelled(error));
  }
  for (const auto& effect : effects_) effect->served();
}

void Exchange::set_error_frame(std::function<std::string(std::string_view)> encode) {
  encode_error_ = std::move(encode);
  call().shape.carries_errors = true;
}

std::string Exchange::error_frame(std::string_view message) const {
  return encode_error_ ? encode_error_(message) : "";
}

void Exchange::fail(int status, std::string_view message) {
  if (opened_) return drop(Close::fin);
  reply(server_.provider().error(status, message));
}

void Exchange::reply(Response response, Framing framing) {
  if (std::exchange(opened_, true)) return;
  finished_ = true;
  if (request_.method == "HEAD") framing = Framing::sized;
  auto& shape = call().shape;
  shape.framing = framing;
  shape.ended = world_.now();
  for (const auto& [name, value] : response.headers) {
    if (name == "Content-Type") shape.json = contains(value, "json");
  }
  if (!response.body.empty() && request_.method != "HEAD") {
    shape.frames.push_back({response.body.size(), world_.now()});
  }
  pass_reply(0, std::move(response), framing);
}

void Exchange::pass_reply(std::size_t stage, Response response, Framing framing) {
  const auto keep = shared_from_this();
  auto body = std::move(response.body);
  head_ = std::move(response);
  framing_ = framing;
  body_size_ = body.size();
  gathering_ = stage > 0;
  pass(stage, {Kind::head});
  if (!body.empty() && request_.method != "HEAD") pass(stage, {Kind::data, std::move(body)});
  pass(stage, {Kind::end});
  if (std::exchange(gathering_, false)) flush();
}

void Exchange::open(Response head, Framing framing) {
  if (std::exchange(opened_, true)) return;
  head_ = std::move(head);
  framing_ = call().shape.framing = framing;
  call().shape.streamed = true;
  call().shape.opened = world_.now();
  call().resumes = broken_predecessor(world_.ledger(), call_);
  if (framing == Framing::websocket || framing == Framing::until_close) {
    upgraded_ = std::make_unique<Upgraded>();
  }
  emit({Kind::head});
}

void Exchange::send(std::string frame, bool text) {
  if (!finished_ && !frame.empty()) emit({Kind::data, std::move(frame), text});
}

void Exchange::finish(std::string final_record, bool text) {
  if (std::exchange(finished_, true)) return;
  const auto keep = shared_from_this();
  call().shape.ended = world_.now();
  call().shape.has_final_record = !final_record.empty();
  if (!final_record.empty()) emit({Kind::final_record, std::move(final_record), text});
  emit({Kind::end});
}

void Exchange::emit(Piece piece) {
  const auto keep = shared_from_this();
  if (!piece.bytes.empty()) call().shape.frames.push_back({piece.bytes.size(), world_.now()});
  pass(0, std::move(piece));
}

void Exchange::drop(Close how) {
  if (!connected()) return;
  const auto keep = shared_from_this();
  call().damaged = true;
  flush();
  session_->close(how);
}

void Exchange::pass(std::size_t stage, Piece piece) {
  if (!connected()) return;
  if (stage < effects_.size()) return effects_[stage]->pass(std::move(piece));
  transmit(std::move(piece));
}

void Exchange::transmit(Piece piece) {
  Call& record = call();
  record.body += piece.bytes;
  if (piece.kind == Kind::head) {
    record.status = head_.status;
    record.answered = world_.stamp();
  }
  if (piece.kind == Kind::end) record.delivered = true;
  if (outer_ != nullptr) {
    // A message cannot be an HTTP error or lack its end: the socket closes instead.
    const bool broken = piece.kind == Kind::end ? record.damaged : record.status >= 400;
    if (broken) return outer_->finish();
    if (!piece.bytes.empty()) outer_->transmit(std::move(piece));
    return;
  }
  const auto announced = piece.bytes.size() + piece.withheld;
  if (piece.kind == Kind::head) {
    if (!request_.keep_alive && head_.status != 101)
      head_.headers.emplace_back("Connection", "close");
    write(serialize_head(head_, framing_, body_size_));
  } else if (piece.kind == Kind::end) {
    if (framing_ == Framing::chunked) write("0\r\n\r\n");
    if (framing_ == Framing::websocket) write(websocket::close_frame());
    flush();
    const bool delimited = framing_ == Framing::sized || framing_ == Framing::chunked;
    session_->exchange_ended(delimited && request_.keep_alive);
  } else if (framing_ == Framing::chunked) {
    write(fmt::format("{:x}\r\n{}{}", announced, piece.bytes, piece.withheld > 0 ? "" : "\r\n"));
  } else if (framing_ == Framing::websocket) {
    const auto opcode = piece.text ? websocket::Opcode::text : websocket::Opcode::binary;
    write(websocket::frame_header(opcode, announced) + piece.bytes);
  } else {
    write(std::move(piece.bytes));
  }
}

void Exchange::write(std::string bytes) {
  const bool first = unsent_.empty();
  unsent_ = first ? std::move(bytes) : std::move(unsent_) + bytes;
  if (merge_pieces_) {
    // Two steps, so that output which the fake scheduled for this moment joins in.
    if (!first) return;
    world_.scheduler().soon(
        [self = shared_from_this()] { self->world_.scheduler().soon([self] { self->flush(); }); });
  } else if (!gathering_ && (call().shape.streamed || call().damaged)) {
    flush();
  }
}

void Exchange::flush() {
  auto bytes = std::exchange(unsent_, {});
  if (bytes.empty() || !connected()) return;
  if (wire_piece_size_ == 0) return session_->send(std::move(bytes));
  for (std::size_t at = 0; at < bytes.size(); at += wire_piece_size_) {
    session_->send(bytes.substr(at, wire_piece_size_));
  }
}

void Exchange::set_wire_pieces(std::size_t size, bool merge) {
  if (outer_ != nullptr) return outer_->set_wire_pieces(size, merge);
  wire_piece_size_ = size;
  merge_pieces_ = merge;
}

void Exchange::on_input(std::function<void(std::string_view, bool)> handler) {
  if (upgraded_ && connected()) upgraded_->on_input = std::move(handler);
}

void Exchange::on_input_end(std::function<void()> handler) {
  if (upgraded_ && connected()) upgraded_->on_input_end = std::move(handler);
}

void Exchange::take_input(std::string& input) {
  if (!upgraded_ || input.empty()) return;
  if (framing_ == Framing::websocket) return take_messages(input);
  const auto bytes = std::exchange(input, {});
  if (const auto handler = upgraded_->on_input) handler(bytes, false);
}

void Exchange::take_messages(std::string& input) {
  using websocket::Opcode;
  while (connected()) {
    const auto message = upgraded_->decoder.decode(input);
    if (!message) return;
    if (message->opcode == Opcode::close) {
      // A peer that has fallen silent does not answer a close or a ping either.
      if (call().damaged) continue;
      write(websocket::close_frame());
      return session_->close(Close::fin);
    }
    if (message->opcode == Opcode::ping) {
      if (!call().damaged) write(websocket::frame(Opcode::pong, message->payload));
    } else if (const auto handler = upgraded_->on_input;
               handler && message->opcode != Opcode::pong) {
      handler(message->payload, message->opcode == Opcode::text);
    }
  }
}

void Exchange::end_input() {
  if (!upgraded_) return;
  if (const auto handler = std::exchange(upgraded_->on_input_end, nullptr)) handler();
}

void Exchange::nest(Route route) {
  if (connected()) begin(*session_, request_, std::move(route), this);
}

void Exchange::detach() {
  session_ = nullptr;
  gone_since_ = std::min(gone_since_, world_.now());
  if (!upgraded_) return;
  // Handlers usually hold the exchange itself.
  upgraded_->on_input = nullptr;
  upgraded_->on_input_end = nullptr;
  if (const auto nested = std::exchange(upgraded_->nested, nullptr)) nested->detach();
}

const Fault* Exchange::struck_by(std::string_view kind) const {
  for (const auto& effect : effects_) {
    if (effect->fault().fault == kind) return &effect->fault();
  }
  return nullptr;
}

void Exchange::conveyed(const Fault& fault, bool spoils) {
  for (const auto& effect : effects_) {
    if (&effect->fault() == &fault) effect->fire();
  }
  call().damaged = call().damaged || spoils;
}

void Exchange::observe(std::string source, std::string text, bool settled) {
  world_.ledger().readings.push_back({call_, std::move(source), std::move(text), settled});
}

}  // namespace misfire
