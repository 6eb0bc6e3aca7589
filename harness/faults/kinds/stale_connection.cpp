#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

class StaleConnection final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    if (!call().reused) {
      fire(/*avoided=*/true);
      return true;
    }
    hang_up();
    return false;
  }
};

}  // namespace

FaultKind stale_connection() {
  return {.name = "stale_connection",
          .took_effect = TookEffect::no,
          .fault_class = FaultClass::connection,
          .client_sees = "A reused connection is closed as the request arrives",
          .parameters = {close_parameter()},
          .effect = make_effect<StaleConnection>,
          .variants = [](const Target& target) {
            const auto& call = target.call;
            if (!call.reused) return std::vector<Variant>{};
            std::vector<Variant> variants{{.persistently_too = true}, {{{"close", "reset"}}}};
            if (call.over_ssh) variants.push_back({.with = {{"close", "silent"}}, .endless = true});
            return variants;
          }};
}

}  // namespace misfire::kinds
