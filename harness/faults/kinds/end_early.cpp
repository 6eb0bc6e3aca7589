#include "harness/faults/break_point.hpp"

namespace misfire::kinds {
namespace {

class EndEarly final : public BreakPoint {
 public:
  using BreakPoint::BreakPoint;

 private:
  bool tears_frames() const override { return false; }
  // A proxy that re-encodes the body drops its length.
  void prepare_head() override { pipeline().head().framing = Framing::chunked; }

  void break_off() override {
    if (!call().answered) forward({Piece::Kind::head});
    forward({Piece::Kind::end});
  }
};

std::vector<Variant> end_early_variants(const Target& target) {
  const auto& call = target.call;
  // Where closing is how a reply ends, this is the same as a cut.
  if (call.shape.framing == Framing::until_close) return {};
  auto variants = break_points(call.shape, false);
  if (!call.shape.streamed && !variants.empty()) {
    variants = {{{}, call.shape.json ? Fairness::rare : Fairness::hidden}};
  }
  return variants;
}

}  // namespace

FaultKind end_early() {
  return {.name = "end_early",
          .took_effect = TookEffect::yes,
          .fault_class = FaultClass::partial,
          .client_sees = "A stream ends politely with no final record",
          .parameters = BreakPoint::parameters(),
          .effect = make_effect<EndEarly>,
          .variants = end_early_variants,
          .hides = [](const Call& call,
                      Duration moment) { return !shows_early_end(call.shape, moment); },
          .on_recovery = true};
}

}  // namespace misfire::kinds
