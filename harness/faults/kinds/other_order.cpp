#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

class OtherOrder final : public Effect {
 public:
  using Effect::Effect;

  void start_command(CommandStart& start, bool /*endless*/) override {
    fire();
    start.race_reversed = true;
  }
};

}  // namespace

FaultKind other_order() {
  return {.name = "other_order",
          .took_effect = TookEffect::yes,
          .fault_class = FaultClass::outage,
          .client_sees = "A race with a container's start, end or removal goes the other way",
          .needs = trait::race,
          .effect = make_effect<OtherOrder>,
          .variants = [](const Target&) { return std::vector<Variant>(1); }};
}

}  // namespace misfire::kinds
