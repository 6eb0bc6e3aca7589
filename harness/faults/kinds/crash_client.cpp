#include <csignal>

#include "harness/faults/effect.hpp"
#include "harness/sim/link.hpp"

namespace misfire::kinds {
namespace {

using namespace std::chrono_literals;

class CrashClient final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    // In a step of its own: only then is the client idle, and the moment exact.
    after(0s, [this] {
      if (pipeline().server().signal_caller(call().connection, SIGKILL | to_the_client)) damage();
      if (!fired()) pipeline().drop(Close::reset);
    });
    return setting<bool>(fault(), "after_effect");
  }

  void pass(Piece /*piece*/) override {}
};

// With no second start, a crash is only a loud failure.
std::vector<Variant> crash_client_variants(const Target& target) {
  if (!target.is_started_again || !target.has_an_effect) return {};
  return {{{{"after_effect", true}}}, {}};
}

}  // namespace

FaultKind crash_client() {
  return {.name = "crash_client",
          .took_effect = TookEffect::if_after_effect,
          .fault_class = FaultClass::outage,
          .client_sees = "Nothing: it is killed, with all that it has started",
          .parameters = {{"after_effect", Parameter::Type::flag, false,
                          "the request took effect first"}},
          .needs = 0,
          .effect = make_effect<CrashClient>,
          .variants = crash_client_variants,
          .destructive = true,
          .on_every_start = true,
          .stops_the_client = true};
}

}  // namespace misfire::kinds
