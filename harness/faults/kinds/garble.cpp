#include <algorithm>

#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

using Type = Parameter::Type;

class Garble final : public Effect {
 public:
  using Effect::Effect;

  // NUL bytes, because no text format accepts them.
  void pass(Piece piece) override {
    auto& bytes = piece.bytes;
    const auto offset = size_setting(fault(), "after_bytes").value_or(seen_ + bytes.size() / 2);
    if (!fired() && offset < seen_ + bytes.size()) {
      damage();
      std::fill(bytes.begin() + static_cast<long>(offset - seen_), bytes.end(), '\0');
    }
    seen_ += bytes.size();
    forward(std::move(piece));
  }

 private:
  std::size_t seen_ = 0;
};

}  // namespace

FaultKind garble() {
  return {
      .name = "garble",
      .took_effect = TookEffect::yes,
      .fault_class = FaultClass::partial,
      .client_sees = "A whole reply that does not parse",
      .parameters = {{"after_bytes", Type::number, std::nullopt,
                      "where one frame turns to NUL bytes; without it, halfway through the first"}},
      .needs = trait::transport | trait::http,
      .effect = make_effect<Garble>,
      .variants =
          [](const Target& target) {
            const auto& call = target.call;
            if (call.shape.size() == 0) return std::vector<Variant>{};
            return std::vector<Variant>{
                {{}, call.shape.json ? Fairness::rare : Fairness::hidden, true}};
          },
      .hides = [](const Call& call, Duration) { return !call.shape.json; }};
}

}  // namespace misfire::kinds
