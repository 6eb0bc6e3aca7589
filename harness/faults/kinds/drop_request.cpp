#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

class DropRequest final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    hang_up();
    return false;
  }
};

}  // namespace

FaultKind drop_request() {
  return {.name = "drop_request",
          .took_effect = TookEffect::no,
          .fault_class = FaultClass::connection,
          .client_sees = "Closed before any reply",
          .parameters = {close_parameter()},
          .effect = make_effect<DropRequest>,
          .variants =
              [](const Target&) {
                return std::vector<Variant>{{.persistently_too = true}, {{{"close", "reset"}}}};
              },
          .on_recovery = true};
}

}  // namespace misfire::kinds
