#include "harness/faults/pipeline.hpp"

#include <utility>

#include "harness/base/assert.hpp"
#include "harness/faults/effect.hpp"

namespace misfire {

Pipeline::Pipeline(const Parts& parts) : parts_(parts) {}
Pipeline::~Pipeline() = default;

void Pipeline::start(std::vector<std::unique_ptr<Effect>> effects, std::function<void()> serve) {
  effects_ = std::move(effects);
  serve_ = std::move(serve);
  admit(0);
}

void Pipeline::admit(std::size_t stage) {
  for (; stage < effects_.size(); ++stage) {
    if (!effects_[stage]->admit()) return;
  }
  MISFIRE_ASSERT(serve_);
  std::exchange(serve_, nullptr)();
  for (const auto& effect : effects_) effect->served();
}

void Pipeline::pass_reply(std::size_t stage, Response response, Framing framing) {
  auto body = std::exchange(response.body, {});
  head_ = {std::move(response), framing, body.size()};
  gathering_ = stage > 0;
  pass(stage, {Piece::Kind::head});
  if (!body.empty() && exchange().request().method != "HEAD")
    pass(stage, {Piece::Kind::data, std::move(body)});
  pass(stage, {Piece::Kind::end});
  if (std::exchange(gathering_, false)) flush();
}

void Pipeline::pass(std::size_t stage, Piece piece) {
  if (!exchange().connected() || call().delivered || parts_.codec.is_silent()) return;
  if (stage < effects_.size()) return effects_[stage]->pass(std::move(piece));
  deliver(std::move(piece));
}

void Pipeline::deliver(Piece piece) {
  constexpr std::size_t longest_body_kept = std::size_t{1} << 20;
  Call& record = call();
  record.body.append(piece.bytes, 0, longest_body_kept - record.body.size());
  record.body_size += piece.bytes.size();
  if (piece.kind == Piece::Kind::head) {
    record.status = head_.response.status;
    record.answered = exchange().world().record().stamp();
    if (const auto answered = std::exchange(on_answer, nullptr)) answered();
  }
  record.delivered = piece.kind == Piece::Kind::end;
  if (auto* outer = parts_.outer) {
    // A message cannot be an HTTP error or lack its end: the socket closes instead.
    if (record.delivered ? record.damaged : record.status >= 300) return outer->exchange().finish();
    if (!piece.bytes.empty() && !outer->call().delivered) outer->deliver(std::move(piece));
    return;
  }
  parts_.codec.write(std::move(piece), head_);
  if (!call().delivered) flush_in_time();
}

void Pipeline::flush_in_time() {
  if (!merging_) {
    if (!gathering_ && (call().shape.streamed || call().damaged)) flush();
    return;
  }
  if (std::exchange(flush_scheduled_, true)) return;
  // Two steps, so that output which the fake scheduled for this moment joins in.
  exchange().world().scheduler().soon([this, held = exchange().shared_from_this()] {
    held->world().scheduler().soon([this, held] {
      flush_scheduled_ = false;
      flush();
    });
  });
}

void Pipeline::set_error_frame(std::function<std::string(std::string_view)> encode) {
  encode_error_ = std::move(encode);
  call().shape.carries_errors = true;
}

void Pipeline::set_wire_pieces(std::size_t size, bool merge) {
  if (parts_.outer != nullptr) {
    if (exchange().connected()) parts_.outer->set_wire_pieces(size, merge);
    return;
  }
  parts_.codec.set_piece_size(size);
  merging_ = merge;
}

void Pipeline::drop(Close how) {
  if (!exchange().connected()) return;
  const auto held = exchange().shared_from_this();
  call().damaged = call().damaged || !call().delivered;
  parts_.codec.drop(how);
}

void Pipeline::fall_silent() {
  if (!exchange().connected()) return;
  flush();
  parts_.codec.fall_silent();
}

}  // namespace misfire
