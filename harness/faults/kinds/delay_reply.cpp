#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

using namespace std::chrono_literals;
using Type = Parameter::Type;

class DelayReply final : public Effect {
 public:
  using Effect::Effect;

  void pass(Piece piece) override {
    if (released_) return forward(std::move(piece));
    held_.push_back(std::move(piece));
    if (fired()) return;
    fire();
    after(setting<Duration>(fault(), "by"), [this] {
      released_ = true;
      for (auto& held : held_) forward(std::move(held));
    });
  }

 private:
  std::vector<Piece> held_;
  bool released_ = false;
};

}  // namespace

FaultKind delay_reply() {
  return {
      .name = "delay_reply",
      .took_effect = TookEffect::yes,
      .fault_class = FaultClass::delay,
      .client_sees = "The reply, late",
      .parameters = {{"by", Type::duration, 5s, "how late"}},
      .effect = make_effect<DelayReply>,
      .variants = [](const Target&) { return std::vector<Variant>{{.persistently_too = true}}; }};
}

}  // namespace misfire::kinds
