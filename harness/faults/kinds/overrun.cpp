#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

using namespace std::chrono_literals;
using Type = Parameter::Type;

class Overrun final : public Effect {
 public:
  using Effect::Effect;

  void start_command(CommandStart& start, bool endless) override {
    if (endless) return;
    fire();
    start.slowdown = {setting<Duration>(fault(), "by"), setting<bool>(fault(), "ignores_term")};
  }
};

// Work often takes long. A read seldom does, and a client may rightly walk away from one.
std::vector<Variant> overrun_variants(const Target& target) {
  if ((target.call.traits & trait::real) != 0) return {};
  return {{.fairness = target.does_work ? Fairness::fair : Fairness::rare}};
}

}  // namespace

FaultKind overrun() {
  return {.name = "overrun",
          .took_effect = TookEffect::yes,
          .fault_class = FaultClass::delay,
          .client_sees = "The command takes much longer than usual",
          .parameters = {{"by", Type::duration, 90s, "how much longer"},
                         {"ignores_term", Type::flag, false, "only SIGKILL ends it"}},
          .needs = trait::starts_command,
          .effect = make_effect<Overrun>,
          .variants = overrun_variants,
          .destructive = true,
          .endless = true};
}

}  // namespace misfire::kinds
