#include <csignal>

#include "harness/faults/signal_effect.hpp"
#include "harness/sim/link.hpp"

namespace misfire::kinds {
namespace {

using namespace std::chrono_literals;
using Type = Parameter::Type;

class SignalClient final : public SignalEffect {
 public:
  using SignalEffect::SignalEffect;

 private:
  void send_signal() override {
    const int signal = setting<std::string>(fault(), "signal") == "TERM" ? SIGTERM : SIGINT;
    if (pipeline().server().signal_caller(call().connection, signal | to_the_client)) fire();
  }
};

// Many runtimes catch INT by themselves, so it is the second choice.
std::vector<Variant> signal_client_variants(const Target& target) {
  const auto& call = target.call;
  const auto fair_if = [](bool is_fair) { return is_fair ? Fairness::fair : Fairness::rare; };
  if (!call.client_handles_term && !call.client_handles_int) return {};
  return {{{}, fair_if(call.client_handles_term)},
          {{{"signal", "INT"}}, fair_if(!call.client_handles_term)}};
}

}  // namespace

FaultKind signal_client() {
  return {.name = "signal_client",
          .took_effect = TookEffect::yes,
          .fault_class = FaultClass::outage,
          .client_sees = "A signal to the client itself, while it waits for the reply",
          .parameters = {{"signal", Type::choice, "TERM", "the signal", {"TERM", "INT"}},
                         {"after", Type::duration, 0s, "how long after the request"}},
          .needs = 0,
          .effect = make_effect<SignalClient>,
          .variants = signal_client_variants,
          .destructive = true,
          .stops_the_client = true};
}

}  // namespace misfire::kinds
