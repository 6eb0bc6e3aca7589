#include <csignal>

#include "harness/faults/signal_effect.hpp"

namespace misfire::kinds {
namespace {

using namespace std::chrono_literals;
using Type = Parameter::Type;

class SignalChild final : public SignalEffect {
 public:
  using SignalEffect::SignalEffect;

 private:
  void send_signal() override {
    const int signal = setting<std::string>(fault(), "signal") == "TERM" ? SIGTERM : SIGKILL;
    if (pipeline().server().signal_caller(call().connection, signal)) damage();
  }
};

std::vector<Variant> signal_child_variants(const Target& target) {
  const auto& call = target.call;
  if ((call.traits & trait::starts_command) == 0 && !call.shape.streamed) return {};
  std::vector<Variant> variants{{{}, Fairness::rare}};
  if (const auto lasts = call.shape.ended.value_or(call.asked.at) - call.asked.at; lasts >= 2ms) {
    const Duration halfway = std::chrono::floor<std::chrono::milliseconds>(lasts / 2);
    variants.push_back({{{"after", halfway}}, Fairness::rare});
  }
  return variants;
}

}  // namespace

FaultKind signal_child() {
  return {.name = "signal_child",
          .took_effect = TookEffect::yes,
          .fault_class = FaultClass::connection,
          .client_sees = "Its child process that made the request dies of a signal",
          .parameters = {{"signal", Type::choice, "KILL", "the signal", {"KILL", "TERM"}},
                         {"after", Type::duration, 0s, "how long after the request"}},
          .effect = make_effect<SignalChild>,
          .variants = signal_child_variants};
}

}  // namespace misfire::kinds
