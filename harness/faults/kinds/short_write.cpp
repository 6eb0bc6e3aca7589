#include <algorithm>

#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

using Type = Parameter::Type;

class ShortWrite final : public Effect {
 public:
  using Effect::Effect;

  std::size_t admit_input(std::size_t taken, std::size_t offered) override {
    const auto limit = size_setting(fault(), "keep_bytes").value_or(taken == 0 ? offered / 2 : 0);
    if (taken + offered <= limit) return offered;
    damage();
    return limit - std::min(limit, taken);
  }
};

}  // namespace

FaultKind short_write() {
  return {.name = "short_write",
          .took_effect = TookEffect::in_part,
          .fault_class = FaultClass::partial,
          .client_sees = "Success, although only the start of its input arrived",
          .parameters = {{"keep_bytes", Type::number, std::nullopt,
                          "how much arrives; without it, half of the first piece"}},
          .needs = trait::transport | trait::input,
          .effect = make_effect<ShortWrite>,
          .variants =
              [](const Target& target) {
                const auto& call = target.call;
                return std::vector<Variant>(call.input_size > 0 ? 1 : 0, {{}, Fairness::hidden});
              },
          .hides = always_hidden};
}

}  // namespace misfire::kinds
