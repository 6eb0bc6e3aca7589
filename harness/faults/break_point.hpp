// The base of faults that let a reply through up to a point.
#pragma once

#include "harness/faults/effect.hpp"

namespace misfire {

// The point is `after_bytes` or `after_frames`. With neither, it is halfway through a whole reply,
// and in a stream after the first frame or before the final record, whichever comes first.
class BreakPoint : public Effect {
 public:
  using Effect::Effect;

  static std::vector<Parameter> parameters();

  void pass(Piece piece) override;

 protected:
  // Called once, at the point. Nothing passes after it.
  virtual void break_off() = 0;
  // Whether a frame that is broken off still announces its full length.
  virtual bool tears_frames() const { return true; }
  // Called before the head goes out, if it is known that the reply will be broken off.
  virtual void prepare_head() {}

 private:
  void pass_head(Piece piece);
  void trigger();

  std::optional<std::size_t> bytes_left_ = size_setting(fault(), "after_bytes");
  std::optional<std::size_t> frames_left_ = size_setting(fault(), "after_frames");
  bool by_default_ = !bytes_left_ && !frames_left_;
  bool out_of_reach_ = false;
};

// Whether a reply that stops at `moment`, with nothing in its framing to show it, can still be told
// from a whole one: it does not parse, it lacks its final record, or its command is still running.
inline bool shows_early_end(const ReplyShape& shape, Duration moment) {
  if (!shape.streamed) return shape.json || shape.size() == 0;
  return shape.has_final_record || moment < shape.ended.value_or(Duration::max());
}

// The points worth trying in a reply, with whether a client can tell that it ended there.
// `announced` is whether the framing itself would show it.
std::vector<Variant> break_points(const ReplyShape& shape, bool announced);

}  // namespace misfire
