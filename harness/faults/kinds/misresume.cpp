#include <algorithm>

#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

using Type = Parameter::Type;
using Kind = Piece::Kind;

class Misresume final : public Effect {
 public:
  using Effect::Effect;

  void pass(Piece piece) override {
    const auto resumed = call().resumes;
    if (resumed && piece.kind == Kind::data && to_skip_ > 0) {
      --to_skip_;
      return damage();
    }
    const bool was_head = piece.kind == Kind::head;
    forward(std::move(piece));
    if (!resumed || !was_head || to_skip_ > 0) return;
    for (auto& frame : last_frames(pipeline().ledger().calls[*resumed])) {
      damage();
      forward({Kind::data, std::move(frame)});
    }
  }

 private:
  // The last of the frames that reached the client whole.
  std::vector<std::string> last_frames(const Call& broken) const {
    std::vector<std::string> frames;
    std::size_t at = 0;
    for (const auto& frame : broken.shape.frames) {
      if (at + frame.size <= broken.body.size())
        frames.push_back(broken.body.substr(at, frame.size));
      at += frame.size;
    }
    const auto count = std::min(frames.size(), size_setting(fault(), "overlap").value());
    return {frames.end() - static_cast<long>(count), frames.end()};
  }

  std::size_t to_skip_ = size_setting(fault(), "gap").value();
};

}  // namespace

FaultKind misresume() {
  return {
      .name = "misresume",
      .took_effect = TookEffect::yes,
      .fault_class = FaultClass::partial,
      .client_sees = "A stream opened again after a break repeats or skips frames",
      .parameters = {{"overlap", Type::number, 1, "how many frames come again", {}, 1},
                     {"gap", Type::number, 0, "how many are skipped instead"}},
      .effect = make_effect<Misresume>,
      .variants =
          [](const Target& target) {
            const auto& call = target.call;
            if (!call.resumes) return std::vector<Variant>{};
            return std::vector<Variant>{{{}, Fairness::hidden}, {{{"gap", 1}}, Fairness::hidden}};
          },
      .hides = always_hidden};
}

}  // namespace misfire::kinds
