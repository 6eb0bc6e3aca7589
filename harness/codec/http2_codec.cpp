#include "harness/codec/http2_codec.hpp"

#include <algorithm>
#include <utility>

#include "harness/base/strings.hpp"

namespace misfire {
namespace {

// A fault may have cut or garbled the record, so only its whole lines count.
Fields trailers_in(std::string_view record) {
  Fields trailers;
  for (const auto line : split(record, '\n')) {
    const auto colon = line.find(": ");
    if (colon != std::string_view::npos && line.ends_with('\r'))
      trailers.emplace_back(lowercase(line.substr(0, colon)), trim(line.substr(colon + 2)));
  }
  return trailers;
}

}  // namespace

// The end of a stream always shows, so nothing ends by closing.
Framing Http2Codec::framing_for(Framing wanted) const {
  return wanted == Framing::sized ? wanted : Framing::chunked;
}

void Http2Codec::write_head(const Head& head) {
  auto& [status, headers, body, reason] = unsent_.head.emplace(head.response);
  const auto named = [](std::string_view name) {
    return [name](const auto& header) { return lowercase(header.first) == name; };
  };
  const auto announcement = std::ranges::find_if(headers, named(":trailers"));
  has_trailers_ = announcement != headers.end();
  if (has_trailers_) {
    trailers_.assign(announcement + 1, headers.end());
    headers.erase(announcement, headers.end());
  } else if (head.framing == Framing::sized && status != 204 && status != 304 &&
             std::ranges::none_of(headers, named("content-length"))) {
    headers.emplace_back("content-length", std::to_string(head.body_size));
  }
}

void Http2Codec::write(Piece piece, const Head& head) {
  if (piece.kind == Piece::Kind::head) return write_head(head);
  if (piece.kind == Piece::Kind::end) {
    unsent_.ends = true;
    if (written_ >= head.body_size) unsent_.trailers = std::move(trailers_);
    return flush();
  }
  if (piece.kind == Piece::Kind::final_record && has_trailers_) {
    trailers_ = trailers_in(piece.bytes);
    return;
  }
  written_ += piece.bytes.size();
  unsent_.data += piece.bytes;
}

void Http2Codec::flush() {
  auto part = std::exchange(unsent_, {});
  if (!connected() || (!part.head && part.data.empty() && !part.ends)) return;
  part.piece_size = piece_size_;
  connection_->protocol().write(stream_, std::move(part));
  connection_->transmit();
}

void Http2Codec::drop(Close how) {
  flush();
  if (connected()) connection_->sever(how);
}

void Http2Codec::reset(StreamError error) {
  flush();
  if (!connected()) return;
  connection_->protocol().reset(stream_, error);
  connection_->transmit();
}

void Http2Codec::go_away(bool refuses_this) {
  if (!connected()) return;
  connection_->protocol().go_away(refuses_this ? std::optional(stream_) : std::nullopt);
  connection_->transmit();
}

}  // namespace misfire
