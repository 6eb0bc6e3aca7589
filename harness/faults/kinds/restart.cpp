#include "harness/base/strings.hpp"
#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

using namespace std::chrono_literals;
using Type = Parameter::Type;

bool restart_now(ServerControl& server, const Fault& fault) {
  const Restart restart{lowercase(setting<std::string>(fault, "signal")).ends_with("term"),
                        setting<bool>(fault, "live_restore"), setting<Duration>(fault, "down")};
  if (fault.with.contains("service")) {
    server.provider().restart_inner_service(restart);
  } else {
    server.restart(restart);
  }
  return true;
}

class RestartEffect final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    if (setting<bool>(fault(), "after_effect")) return true;
    inject();
    return inner_;
  }

  void served() override {
    if (!fired()) inject();
  }

  void pass(Piece piece) override {
    if (inner_) forward(std::move(piece));
  }

 private:
  void inject() {
    fire();
    if (!inner_) pipeline().drop(Close::fin);
    restart_now(pipeline().server(), fault());
  }

  // The connection goes to the guest, which outlives a daemon inside it.
  bool inner_ = fault().with.contains("service");
};

std::vector<Variant> restart_variants(const Target& target) {
  const auto& call = target.call;
  std::vector<Variant> variants;
  if ((call.traits & trait::inner_service) != 0) {
    variants.push_back(
        {{{"service", std::string(call.operation->inner_service)}}, Fairness::fair, true});
  }
  variants.push_back({{{"after_effect", true}}});
  variants.push_back({.persistently_too = true});
  // All that an upstream shows of a restart is that its connections close.
  if ((call.traits & trait::out_of_reach) != 0) return variants;
  variants.push_back({{{"after_effect", true}, {"signal", "term"}}});
  variants.push_back({{{"after_effect", true}, {"live_restore", true}}});
  // As quick as an upgrade, so that a command is still running when the service is back.
  variants.push_back({{{"after_effect", true}, {"live_restore", true}, {"down", 100ms}}});
  return variants;
}

}  // namespace

FaultKind restart() {
  return {
      .name = "restart",
      .took_effect = TookEffect::if_after_effect,
      .fault_class = FaultClass::outage,
      .client_sees = "Every connection closes, a time down, handles forgotten",
      .parameters = {{"down", Type::duration, 3s, "how long until it serves again"},
                     {"signal",
                      Type::choice,
                      "kill",
                      "what ends it",
                      {"kill", "term", "KILL", "TERM", "SIGKILL", "SIGTERM"}},
                     {"live_restore", Type::flag, false, "running work is still known afterwards"},
                     {"after_effect", Type::flag, false, "the request took effect first"},
                     {"service", Type::text, std::nullopt,
                      "restart only this daemon inside the guest; without it, the provider"},
                     {"at", Type::duration, std::nullopt,
                      "inject it into the provider named in `on` at this time"}},
      .effect = make_effect<RestartEffect>,
      .variants = restart_variants,
      .at_time = restart_now,
      .destructive = true};
}

}  // namespace misfire::kinds
