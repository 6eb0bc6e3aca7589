// Faults in the provider itself, behind the connection.
#include "harness/faults/effect.hpp"
#include "harness/faults/kinds.hpp"

namespace misfire::kinds {
namespace {

using namespace std::chrono_literals;
using Type = Parameter::Type;

void restart_now(Server& server, const Fault& fault) {
  const Restart restart{setting<std::string>(fault, "signal") == "term",
                        setting<bool>(fault, "live_restore"), setting<Duration>(fault, "down")};
  if (fault.with.contains("service")) return server.provider().restart_inner_docker(restart);
  server.restart(restart);
}

class RestartEffect final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    if (setting<bool>(fault(), "after_effect")) return true;
    strike();
    return inner_;
  }

  void served() override {
    if (!fired()) strike();
  }

  void pass(Piece piece) override {
    if (inner_) forward(std::move(piece));
  }

 private:
  void strike() {
    fire();
    if (!inner_) exchange().drop(Close::fin);
    restart_now(exchange().server(), fault());
  }

  // The connection goes to the guest, which outlives a daemon inside it.
  bool inner_ = fault().with.contains("service");
};

std::vector<Variant> restart_variants(const Call& call) {
  std::vector<Variant> variants;
  if ((call.traits & trait::inner_docker) != 0) {
    variants.push_back({{{"service", "docker"}}, Fairness::fair, true});
  }
  variants.push_back({{{"after_effect", true}}});
  variants.push_back({.persistently_too = true});
  variants.push_back({{{"after_effect", true}, {"signal", "term"}}});
  variants.push_back({{{"after_effect", true}, {"live_restore", true}}});
  return variants;
}

std::vector<Variant> exit_minus_one_variants(const Call& call) {
  std::vector<Variant> variants{{.persistently_too = true}};
  if ((call.traits & trait::starts_command) != 0) {
    variants.push_back({{{"keep_bytes", 0}}});
    variants.push_back({{{"ran", false}}});
  }
  return variants;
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

FaultKind restart() {
  return {
      .name = "restart",
      .took_effect = "if after_effect",
      .client_sees = "Every connection closes, a time down, handles forgotten",
      .parameters = {{"down", Type::duration, 3s, "how long until it serves again"},
                     {"signal", Type::choice, "kill", "what ends it", {"kill", "term"}},
                     {"live_restore", Type::flag, false, "running work is still known afterwards"},
                     {"after_effect", Type::flag, false, "the request took effect first"},
                     {"service",
                      Type::choice,
                      std::nullopt,
                      "restart only this daemon inside a VM; without it, the provider",
                      {"docker"}},
                     {"at", Type::duration, std::nullopt,
                      "strike the provider named in `on` at this time"}},
      .effect = make_effect<RestartEffect>,
      .variants = restart_variants,
      .at_time = restart_now,
      .destructive = true};
}

}  // namespace misfire::kinds
