#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

using namespace std::chrono_literals;
using Type = Parameter::Type;

class LateExit final : public Effect {
 public:
  using Effect::Effect;

  ExitStatus report(ExitStatus status) override {
    if (!status.code || status.lost) return status;
    const auto false_code = optional_setting<std::int64_t>(fault(), "code");
    // Asking again until there is a code is polling, not retrying.
    false_code ? damage() : fire();
    return {false_code};
  }
};

}  // namespace

FaultKind late_exit() {
  return {.name = "late_exit",
          .took_effect = TookEffect::yes,
          .fault_class = FaultClass::exit,
          .client_sees = "For a while, no exit code or a false one for a command that has ended",
          .parameters = {{"for", Type::duration, 1s, "how long"},
                         {"code",
                          Type::number,
                          std::nullopt,
                          "the false exit code; without it, null",
                          {},
                          -1,
                          255}},
          .needs = trait::exit_state,
          .effect = make_effect<LateExit>,
          .variants =
              [](const Target&) {
                return std::vector<Variant>{{}, {{{"code", 255}}, Fairness::rare}};
              },
          .windowed = true};
}

}  // namespace misfire::kinds
