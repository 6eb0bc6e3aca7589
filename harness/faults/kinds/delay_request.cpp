#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

using namespace std::chrono_literals;
using Type = Parameter::Type;

class DelayRequest final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    fire();
    world().scheduler().after(setting<Duration>(fault(), "by"),
                              [this, held = exchange().shared_from_this()] { admit_now(); });
    return false;
  }
};

}  // namespace

FaultKind delay_request() {
  return {.name = "delay_request",
          .took_effect = TookEffect::late,
          .fault_class = FaultClass::delay,
          .client_sees = "Nothing for a while; the request takes effect even if it has given up",
          .parameters = {{"by", Type::duration, 5s, "how late"}},
          .effect = make_effect<DelayRequest>,
          .variants = [](const Target&) {
            return std::vector<Variant>{{{}, Fairness::rare}};
          }};
}

}  // namespace misfire::kinds
