#include "harness/codec/channel_codec.hpp"

#include <utility>

#include "harness/provider/ssh_channel.hpp"

namespace misfire {

void ChannelCodec::add(SshEvent::Kind kind, std::string_view bytes) {
  if (unsent_.empty() || unsent_.back().first != kind) unsent_.emplace_back(kind, "");
  unsent_.back().second += bytes;
}

void ChannelCodec::write(Piece piece, const Head& head) {
  using enum SshEvent::Kind;
  if (piece.kind == Piece::Kind::head) {
    was_refused_ = head.response.status >= 300;
    return add(was_refused_ ? refuse : accept);
  }
  if (piece.kind != Piece::Kind::end) return write_frame(piece.bytes);
  add(close);
  flush();
  if (connected()) connection_->forget(channel_);
}

void ChannelCodec::write_frame(std::string_view frame) {
  using enum SshEvent::Kind;
  if (was_refused_ || frame.size() < 2) return;
  const auto kind = static_cast<ChannelFrame>(frame[0]);
  frame.remove_prefix(1);
  if (kind == ChannelFrame::output) return add(data, frame);
  if (kind == ChannelFrame::error_output) return add(error_data, frame);
  // A packet that is broken off is never read.
  if (!frame.ends_with('\n')) return;
  frame.remove_suffix(1);
  add(kind == ChannelFrame::exit_status ? exit_status : exit_signal, frame);
}

void ChannelCodec::flush() {
  using enum SshEvent::Kind;
  const auto all = std::exchange(unsent_, {});
  if (all.empty() || !connected()) return;
  std::string joined;
  for (const auto& [kind, bytes] : all) {
    std::string_view rest = bytes;
    for (const bool splits = piece_size_ != 0 && (kind == data || kind == error_data);
         splits && rest.size() > piece_size_; rest.remove_prefix(piece_size_)) {
      connection_->send(std::exchange(joined, {}) +
                        SshEvent{kind, channel_, rest.substr(0, piece_size_)}.encoded());
    }
    joined += SshEvent{kind, channel_, rest}.encoded();
  }
  connection_->send(std::move(joined));
}

void ChannelCodec::drop(Close how) {
  flush();
  if (connected()) connection_->sever(how);
}

void ChannelCodec::fall_silent() {
  flush();
  if (connected()) connection_->fall_silent();
}

void ChannelCodec::read(std::string& input, Framing /*framing*/, bool /*silent*/,
                        const InputHandler& handler) {
  const auto events = std::exchange(input, {});
  for (std::string_view rest = events; connected();) {
    const auto event = SshEvent::take(rest);
    if (!event) return;
    handler(event->bytes, /*text=*/event->kind == SshEvent::Kind::signal);
  }
}

}  // namespace misfire
