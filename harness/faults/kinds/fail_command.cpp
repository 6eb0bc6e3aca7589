#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

class FailCommand final : public Effect {
 public:
  using Effect::Effect;

  void start_command(CommandStart& start, bool endless) override {
    if (endless) return;
    fire();
    start.fails_with = ForcedExit{static_cast<int>(setting<std::int64_t>(fault(), "code")),
                                  setting<bool>(fault(), "repeatable")};
  }
};

std::vector<Variant> fail_command_variants(const Target& target) {
  const auto* baseline = target.execution;
  // A client that never asks how a command ended claims only to have started it.
  const bool is_awaited =
      baseline != nullptr && baseline->exit_reported && baseline->end->exit_code == 0;
  std::vector<Variant> variants(is_awaited && target.does_work ? 1 : 0);
  if (is_awaited && target.runs_a_repeatable) variants.push_back({{{"repeatable", true}}});
  return variants;
}

}  // namespace

FaultKind fail_command() {
  return {.name = "fail_command",
          .took_effect = TookEffect::yes,
          .fault_class = FaultClass::exit,
          .client_sees = "The command's first program with side effects runs, and then fails",
          .parameters = {{"code", Parameter::Type::number, 1, "its exit code", {}, 1, 255},
                         {"repeatable", Parameter::Type::flag, false,
                          "its first program that a rule calls repeatable fails instead"}},
          .needs = trait::starts_command | trait::runs_programs,
          .effect = make_effect<FailCommand>,
          .variants = fail_command_variants,
          .destructive = true,
          .on_every_start = true,
          .changes_outcome = true};
}

}  // namespace misfire::kinds
