// Faults in the provider itself, behind the connection.
#include "harness/base/strings.hpp"
#include "harness/faults/effect.hpp"
#include "harness/faults/kinds.hpp"

namespace misfire::kinds {
namespace {

using namespace std::chrono_literals;
using Type = Parameter::Type;

bool restart_now(Server& server, const Fault& fault) {
  const Restart restart{lowercase(setting<std::string>(fault, "signal")).ends_with("term"),
                        setting<bool>(fault, "live_restore"), setting<Duration>(fault, "down")};
  if (fault.with.contains("service")) {
    server.provider().restart_inner_docker(restart);
  } else {
    server.restart(restart);
  }
  return true;
}

bool kill_now(Server& server, const Fault& fault, std::string target) {
  const auto then = setting<std::string>(fault, "then");
  return server.provider().kill({std::move(target), then == "removed"    ? Kill::Then::removed
                                                    : then == "replaced" ? Kill::Then::replaced
                                                                         : Kill::Then::dead});
}

class KillEffect final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    if (!setting<bool>(fault(), "after_effect")) strike();
    return exchange().connected();
  }

  void served() override {
    if (setting<bool>(fault(), "after_effect")) strike();
  }

 private:
  void strike() {
    const auto stamp = world().stamp();
    if (kill_now(exchange().server(), fault(), exchange().call().target)) fire_at(stamp);
  }
};

class Forget final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    fire();
    exchange().server().provider().forget();
    return true;
  }
};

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

std::vector<Variant> kill_variants(const Call& call) {
  if ((call.traits & trait::starts_command) == 0) return {};
  return {{{{"after_effect", true}}},
          {{{"after_effect", true}, {"then", "removed"}}, Fairness::harsh},
          {{{"then", "replaced"}}, Fairness::harsh}};
}

}  // namespace

FaultKind kill() {
  return {.name = "kill",
          .took_effect = "if after_effect",
          .client_sees = "The container, sandbox or VM dies, with all that runs in it",
          .parameters = {{"then",
                          Type::choice,
                          "dead",
                          "what is left under its name",
                          {"dead", "removed", "replaced"}},
                         {"after_effect", Type::flag, false, "the request took effect first"},
                         {"at", Type::duration, std::nullopt,
                          "strike the provider named in `on` at this time"}},
          .needs = 0,
          .effect = make_effect<KillEffect>,
          .variants = kill_variants,
          .at_time = [](Server& server, const Fault& fault) { return kill_now(server, fault, {}); },
          .destructive = true};
}

FaultKind forget() {
  return {.name = "forget",
          .took_effect = "no",
          .client_sees = "404 for a command that did run",
          .needs = trait::handle,
          .effect = make_effect<Forget>,
          .variants =
              [](const Call&) {
                return std::vector<Variant>{{{}, Fairness::harsh}};
              },
          .destructive = true};
}

FaultKind restart() {
  return {
      .name = "restart",
      .took_effect = "if after_effect",
      .client_sees = "Every connection closes, a time down, handles forgotten",
      .parameters = {{"down", Type::duration, 3s, "how long until it serves again"},
                     {"signal",
                      Type::choice,
                      "kill",
                      "what ends it",
                      {"kill", "term", "KILL", "TERM", "SIGKILL", "SIGTERM"}},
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
