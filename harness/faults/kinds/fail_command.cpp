#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

class FailCommand final : public Effect {
 public:
  using Effect::Effect;

  void start_command(CommandStart& start, bool endless) override {
    if (endless) return;
    fire();
    start.fails_with = static_cast<int>(setting<std::int64_t>(fault(), "code"));
  }
};

std::vector<Variant> fail_command_variants(const Target& target) {
  const auto* baseline = target.execution;
  // A client that never asks how a command ended claims only to have started it.
  const bool is_awaited =
      baseline != nullptr && baseline->exit_reported && baseline->end->exit_code == 0;
  return std::vector<Variant>(target.does_work && is_awaited ? 1 : 0);
}

}  // namespace

FaultKind fail_command() {
  return {.name = "fail_command",
          .took_effect = TookEffect::yes,
          .fault_class = FaultClass::exit,
          .client_sees = "The command's first program with side effects runs, and then fails",
          .parameters = {{"code", Parameter::Type::number, 1, "its exit code", {}, 1, 255}},
          .needs = trait::starts_command | trait::runs_programs,
          .effect = make_effect<FailCommand>,
          .variants = fail_command_variants,
          .destructive = true,
          .on_every_start = true,
          .changes_outcome = true};
}

}  // namespace misfire::kinds
