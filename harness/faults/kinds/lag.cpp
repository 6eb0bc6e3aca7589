#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

using namespace std::chrono_literals;
using Type = Parameter::Type;

class Lag final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    const auto status = static_cast<int>(setting<std::int64_t>(fault(), "status"));
    answer(pipeline().server().provider().error(status, reason_phrase(status)));
    return false;
  }
};

}  // namespace

FaultKind lag() {
  return {
      .name = "lag",
      .took_effect = TookEffect::no,
      .fault_class = FaultClass::error,
      .client_sees = "For a while, 404 for something that exists",
      .parameters =
          {{"for", Type::duration, 2s, "how long"},
           {"status", Type::number, 404, "502 for one that is not yet reachable", {}, 400, 599}},
      .needs = trait::transport | trait::http,
      .effect = make_effect<Lag>,
      .variants =
          [](const Target& target) {
            const auto& call = target.call;
            if ((call.traits & trait::lookup) == 0) return std::vector<Variant>{};
            return std::vector<Variant>{{{}, Fairness::rare}};
          },
      .windowed = true};
}

}  // namespace misfire::kinds
