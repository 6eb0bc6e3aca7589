#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

using namespace std::chrono_literals;

class Reorder final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    fire();
    // Longer than the turns of any requests that came with it, and too short for a timeout.
    world().scheduler().after(100us, [this, held = exchange().shared_from_this()] { admit_now(); });
    return false;
  }
};

}  // namespace

FaultKind reorder() {
  return {.name = "reorder",
          .took_effect = TookEffect::late,
          .fault_class = FaultClass::delay,
          .client_sees = "Its other requests of that moment are served before this one",
          .needs = 0,
          .effect = make_effect<Reorder>,
          .variants =
              [](const Target& target) { return std::vector<Variant>(target.has_a_rival ? 1 : 0); },
          .harmless = true,
          .on_recovery = true};
}

}  // namespace misfire::kinds
