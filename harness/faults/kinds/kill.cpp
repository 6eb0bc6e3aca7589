#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

using Type = Parameter::Type;

bool kill_now(ServerControl& server, const Fault& fault, std::string target) {
  const auto then = setting<std::string>(fault, "then");
  return server.provider().kill({std::move(target), then == "removed"    ? Kill::Then::removed
                                                    : then == "replaced" ? Kill::Then::replaced
                                                                         : Kill::Then::dead});
}

class KillEffect final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    if (!setting<bool>(fault(), "after_effect")) inject();
    return exchange().connected();
  }

  void served() override {
    if (setting<bool>(fault(), "after_effect")) inject();
  }

 private:
  void inject() {
    const auto stamp = world().record().stamp();
    if (kill_now(pipeline().server(), fault(), call().target)) fire_at(stamp);
  }
};

std::vector<Variant> kill_variants(const Target& target) {
  const auto& call = target.call;
  if ((call.traits & (trait::starts_command | trait::out_of_reach)) != trait::starts_command)
    return {};
  return {{{{"after_effect", true}}},
          {{{"after_effect", true}, {"then", "removed"}}, Fairness::rare},
          {{{"then", "replaced"}}, Fairness::rare}};
}

}  // namespace

FaultKind kill() {
  return {.name = "kill",
          .took_effect = TookEffect::if_after_effect,
          .fault_class = FaultClass::outage,
          .client_sees = "The container, sandbox or VM dies, with all that runs in it",
          .parameters = {{"then",
                          Type::choice,
                          "dead",
                          "what is left under its name",
                          {"dead", "removed", "replaced"}},
                         {"after_effect", Type::flag, false, "the request took effect first"},
                         {"at", Type::duration, std::nullopt,
                          "inject it into the provider named in `on` at this time"}},
          .needs = 0,
          .effect = make_effect<KillEffect>,
          .variants = kill_variants,
          .at_time = [](ServerControl& server,
                        const Fault& fault) { return kill_now(server, fault, {}); },
          .destructive = true};
}

}  // namespace misfire::kinds
