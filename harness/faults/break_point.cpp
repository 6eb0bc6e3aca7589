#include "harness/faults/break_point.hpp"

#include <set>

namespace misfire {

using Kind = Piece::Kind;

std::vector<Parameter> BreakPoint::parameters() {
  return {{"after_bytes", Parameter::Type::number, std::nullopt,
           "how much of the body arrives; without it, half of a whole reply"},
          {"after_frames", Parameter::Type::number, std::nullopt,
           "how many frames arrive; without it, the first one of a stream"}};
}

void BreakPoint::pass(Piece piece) {
  if (fired()) return;
  if (piece.kind == Kind::head) return pass_head(std::move(piece));
  if (out_of_reach_) return forward(std::move(piece));
  if (by_default_ && piece.kind != Kind::data) return trigger();
  if (piece.kind == Kind::end) return forward(std::move(piece));

  const auto size = piece.bytes.size();
  if (bytes_left_ && *bytes_left_ < size) {
    // Whatever ends a WebSocket politely has passed on whole messages only.
    if (!tears_frames() && call().shape.framing == Framing::websocket) return trigger();
    piece.bytes.resize(*bytes_left_);
    if (tears_frames()) piece.withheld += size - *bytes_left_;
  }
  if (bytes_left_) *bytes_left_ -= piece.bytes.size();
  if (frames_left_) --*frames_left_;
  forward(std::move(piece));
  if (bytes_left_ == 0U || frames_left_ == 0U) trigger();
}

void BreakPoint::pass_head(Piece piece) {
  const auto& shape = call().shape;
  if (shape.streamed) {
    if (by_default_) frames_left_ = 1;
  } else {
    if (shape.size() == 0 && by_default_) return trigger();
    if (by_default_) bytes_left_ = shape.size() / 2;
    const bool reached =
        (bytes_left_ && *bytes_left_ < shape.size()) || (frames_left_ == 0U && shape.size() > 0);
    out_of_reach_ = !reached;
    if (reached) prepare_head();
  }
  forward(std::move(piece));
  if (!out_of_reach_ && (bytes_left_ == 0U || frames_left_ == 0U)) trigger();
}

void BreakPoint::trigger() {
  if (!exchange().connected()) return;
  damage();
  pipeline().flush();
  break_off();
}

std::vector<Variant> break_points(const ReplyShape& shape, bool announced) {
  if (!shape.streamed) {
    if (shape.size() == 0) return {};
    return {{.persistently_too = true}};
  }
  const auto& frames = shape.frames;
  const auto data_frames = frames.size() - (shape.has_final_record ? 1 : 0);
  const auto fairness_after = [&](std::size_t count) {
    const auto moment = count > 0 ? frames[count - 1].at : Duration::max();
    return announced || shows_early_end(shape, moment) ? Fairness::fair : Fairness::hidden;
  };

  std::vector<Variant> points;
  if (data_frames > 1 || shape.has_final_record) points.push_back({{}, fairness_after(1), true});
  for (const auto count : std::set<std::size_t>{0, data_frames / 2, data_frames}) {
    if (count == 1 || count == frames.size() || data_frames == 0) continue;
    const auto fairness = count == 0 && frames[0].at < shape.ended && frames[0].at > shape.opened
                              ? Fairness::fair
                              : fairness_after(count);
    points.push_back({{{"after_frames", static_cast<std::int64_t>(count)}}, fairness});
  }
  if (!frames.empty()) {
    // Inside a frame.
    const auto middle = frames.size() / 2;
    std::size_t bytes = frames[middle].size - frames[middle].size / 4 - 1;
    for (std::size_t i = 0; i < middle; ++i) bytes += frames[i].size;
    points.push_back({{{"after_bytes", static_cast<std::int64_t>(bytes)}},
                      shape.sized_frames ? Fairness::fair : fairness_after(middle + 1)});
  }
  return points;
}

}  // namespace misfire
