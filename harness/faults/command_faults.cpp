// Faults in a command's run, its input or its exit code. They have no effect of their own here:
// fakes/guest/relay.cpp applies them, and each protocol conveys the result.
#include "harness/faults/effect.hpp"
#include "harness/faults/kinds.hpp"

namespace misfire::kinds {
namespace {

using namespace std::chrono_literals;
using Type = Parameter::Type;

// A client that starts a command in the background is told that it runs, and hears no more.
bool exit_is_heard(const Execution* command) {
  return command == nullptr || command->exit_reported;
}

std::vector<Variant> exit_minus_one_variants(const Call& call) {
  std::vector<Variant> variants{{.persistently_too = true}};
  if ((call.traits & trait::starts_command) != 0) {
    variants.push_back({{{"keep_bytes", 0}}});
    variants.push_back({.with = {{"ran", false}}, .only_if = exit_is_heard});
  }
  return variants;
}

bool does_work(const Execution* command) {
  return command != nullptr && command->side_effects;
}

// Work often takes long. A read seldom does, and a client may rightly walk away from one.
std::vector<Variant> overrun_variants(const Call& /*call*/) {
  return {{.only_if = does_work},
          {.fairness = Fairness::harsh,
           .only_if = [](const Execution* command) { return !does_work(command); }}};
}

std::vector<Variant> hidden_if(bool applies) {
  return std::vector<Variant>(applies ? 1 : 0, {{}, Fairness::hidden});
}

}  // namespace

FaultKind exit_minus_one() {
  return {.name = "exit_minus_one",
          .took_effect = "if ran",
          .client_sees = "Exit -1, as that protocol conveys it, with partial or no output",
          .parameters = {{"ran", Type::flag, true, "the command started"},
                         {"keep_bytes", Type::number, std::nullopt,
                          "how much output arrives; without it, the lines in its first half"}},
          .needs = trait::transport | trait::exit_code,
          .effect = make_effect<Effect>,
          .variants = exit_minus_one_variants,
          .destructive = true};
}

FaultKind late_exit() {
  return {.name = "late_exit",
          .took_effect = "yes",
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
          .effect = make_effect<Effect>,
          .variants =
              [](const Call&) {
                return std::vector<Variant>{{}, {{{"code", 255}}, Fairness::harsh}};
              },
          .windowed = true};
}

FaultKind lose_tail() {
  return {.name = "lose_tail",
          .took_effect = "yes",
          .client_sees = "The true exit code, but not the end of the output",
          .parameters = {{"bytes",
                          Type::number,
                          std::nullopt,
                          "how much is lost; without it, the last line",
                          {},
                          1}},
          .needs = trait::transport | trait::output,
          .effect = make_effect<Effect>,
          .variants = [](const Call& call) {
            return hidden_if(call.shape.streamed &&
                             call.shape.frames.size() > (call.shape.has_final_record ? 1U : 0U));
          }};
}

FaultKind short_write() {
  return {.name = "short_write",
          .took_effect = "in part",
          .client_sees = "Success, although only the start of its input arrived",
          .parameters = {{"keep_bytes", Type::number, std::nullopt,
                          "how much arrives; without it, half of the first piece"}},
          .needs = trait::transport | trait::input,
          .effect = make_effect<Effect>,
          .variants = [](const Call& call) { return hidden_if(call.input_size > 0); }};
}

FaultKind overrun() {
  return {.name = "overrun",
          .took_effect = "yes",
          .client_sees = "The command takes much longer than usual",
          .parameters = {{"by", Type::duration, 90s, "how much longer"},
                         {"ignores_term", Type::flag, false, "only SIGKILL ends it"}},
          .needs = trait::starts_command,
          .effect = make_effect<Effect>,
          .variants = overrun_variants,
          .destructive = true,
          .endless = true};
}

}  // namespace misfire::kinds
