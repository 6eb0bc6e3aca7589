#include "harness/faults/break_point.hpp"

namespace misfire::kinds {
namespace {

using Type = Parameter::Type;
using Kind = Piece::Kind;

class InbandError final : public BreakPoint {
 public:
  using BreakPoint::BreakPoint;

  void pass(Piece piece) override {
    if (!call().shape.carries_errors) return forward(std::move(piece));
    BreakPoint::pass(std::move(piece));
  }

 private:
  void break_off() override {
    forward({Kind::final_record, pipeline().error_frame(setting<std::string>(fault(), "message"))});
    forward({Kind::end});
  }
};

std::vector<Variant> inband_error_variants(const Target& target) {
  const auto& call = target.call;
  if (!call.shape.carries_errors) return {};
  // Elsewhere few clients even know of the frame.
  const bool is_likely = call.shape.has_final_record || (call.traits & trait::progress) != 0;
  return {{{}, is_likely ? Fairness::fair : Fairness::rare, is_likely}};
}

}  // namespace

FaultKind inband_error() {
  return {.name = "inband_error",
          .took_effect = TookEffect::in_part,
          .fault_class = FaultClass::partial,
          .client_sees = "A successful stream that ends with an error inside it",
          .parameters = {{"after_frames", Type::number, std::nullopt,
                          "how many frames come first; without it, one"},
                         {"message", Type::text, "unexpected EOF", "the error's text"}},
          .effect = make_effect<InbandError>,
          .variants = inband_error_variants};
}

}  // namespace misfire::kinds
