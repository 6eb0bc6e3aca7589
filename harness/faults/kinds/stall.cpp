#include "harness/faults/break_point.hpp"

namespace misfire::kinds {
namespace {

using Type = Parameter::Type;

class Stall final : public BreakPoint {
 public:
  using BreakPoint::BreakPoint;

  void served() override {
    if (!fault().with.empty()) return;
    damage();
    break_off();
  }

  void pass(Piece piece) override {
    if (!fault().with.empty()) BreakPoint::pass(std::move(piece));
  }

 private:
  void break_off() override {
    // Its keep-alives must go unanswered too, and they belong to the whole connection.
    if (call().over_ssh) pipeline().fall_silent();
  }
};

std::vector<Variant> stall_variants(const Target& target) {
  const auto& call = target.call;
  std::vector<Variant> variants{{.persistently_too = true}};
  if (call.shape.frames.size() > 1) {
    variants.push_back({{{"after_frames", 1}}});
  } else if (call.shape.size() > 0) {
    variants.push_back({{{"after_bytes", static_cast<std::int64_t>(call.shape.size() / 2)}}});
  }
  return variants;
}

}  // namespace

FaultKind stall() {
  return {.name = "stall",
          .took_effect = TookEffect::yes,
          .fault_class = FaultClass::delay,
          .client_sees = "Silence without end",
          .parameters = {{"after_bytes", Type::number, std::nullopt,
                          "how much of the body arrives; with neither, no reply starts"},
                         {"after_frames", Type::number, std::nullopt, "how many frames arrive"}},
          .effect = make_effect<Stall>,
          .variants = stall_variants,
          .endless = true,
          .on_recovery = true};
}

}  // namespace misfire::kinds
