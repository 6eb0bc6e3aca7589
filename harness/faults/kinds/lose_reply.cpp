#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

using namespace std::chrono_literals;
using Type = Parameter::Type;

class LoseReply final : public Effect {
 public:
  using Effect::Effect;

  void served() override {
    if (const auto delay = optional_setting<Duration>(fault(), "after")) {
      damage();
      after(*delay, [this] { hang_up(); });
    }
  }

  void pass(Piece /*piece*/) override {
    if (!fault().with.contains("after")) hang_up();
  }
};

}  // namespace

FaultKind lose_reply() {
  return {.name = "lose_reply",
          .took_effect = TookEffect::yes,
          .fault_class = FaultClass::connection,
          .client_sees = "Closed before any reply",
          .parameters = {close_parameter(),
                         {"after", Type::duration, std::nullopt,
                          "close this long after the request; without it, when the reply is due"}},
          .effect = make_effect<LoseReply>,
          .variants =
              [](const Target& target) {
                const auto& call = target.call;
                std::vector<Variant> variants{{.persistently_too = true}, {{{"close", "reset"}}}};
                if (call.over_tls()) variants.push_back({{{"close", "no_close_notify"}}});
                // Whether the work is over when the client retries often decides what the retry
                // does.
                if ((call.traits & trait::starts_command) != 0) {
                  const bool waits = call.answered && call.answered->at > call.asked.at;
                  variants.push_back({{{"after", waits ? 0s : 2s}}});
                }
                return variants;
              },
          .on_recovery = true,
          .on_every_start = true};
}

}  // namespace misfire::kinds
