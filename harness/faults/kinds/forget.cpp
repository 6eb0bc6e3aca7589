#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

class Forget final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    fire();
    pipeline().server().provider().forget();
    return true;
  }
};

}  // namespace

FaultKind forget() {
  return {.name = "forget",
          .took_effect = TookEffect::no,
          .fault_class = FaultClass::outage,
          .client_sees = "404 for a command that did run",
          .needs = trait::handle,
          .effect = make_effect<Forget>,
          .variants =
              [](const Target&) {
                return std::vector<Variant>{{{}, Fairness::rare}};
              },
          .destructive = true};
}

}  // namespace misfire::kinds
