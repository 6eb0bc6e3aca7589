#include "harness/faults/break_point.hpp"

namespace misfire::kinds {
namespace {

class Cut final : public BreakPoint {
 public:
  using BreakPoint::BreakPoint;

 private:
  void break_off() override { hang_up(); }
};

std::vector<Parameter> with_close(std::vector<Parameter> parameters) {
  parameters.push_back(close_parameter());
  return parameters;
}

std::vector<Variant> cut_variants(const Target& target) {
  const auto& call = target.call;
  auto variants = break_points(call.shape, call.shape.framing != Framing::until_close);
  if (!variants.empty()) {
    auto by_reset = variants.front();
    by_reset.with["close"] = "reset";
    by_reset.persistently_too = false;
    variants.push_back(by_reset);
    by_reset.with["close"] = "no_close_notify";
    if (call.over_tls()) variants.push_back(std::move(by_reset));
  }
  return variants;
}

bool cut_is_hidden(const Call& call, Duration moment) {
  const auto& shape = call.shape;
  std::size_t whole = 0;
  for (const auto& frame : shape.frames) whole += whole < call.body_size ? frame.size : 0;
  const bool shows_torn_frame = shape.sized_frames && whole != call.body_size;
  return shape.framing == Framing::until_close && !shows_torn_frame &&
         !shows_early_end(shape, moment);
}

}  // namespace

FaultKind cut() {
  return {.name = "cut",
          .took_effect = TookEffect::yes,
          .fault_class = FaultClass::partial,
          .client_sees = "The reply breaks off",
          .parameters = with_close(BreakPoint::parameters()),
          .effect = make_effect<Cut>,
          .variants = cut_variants,
          .hides = cut_is_hidden,
          .on_recovery = true,
          .on_every_read = true};
}

}  // namespace misfire::kinds
