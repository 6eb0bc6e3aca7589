#include "harness/faults/injector.hpp"

#include "harness/faults/effect.hpp"

namespace misfire {

void Injector::arm(Fault fault, std::optional<ConnectTarget> connect_target) {
  auto& plan = ledger_.plan;
  const auto* kind = &kind_of(fault);
  auto& armed = armed_.emplace_back(Armed{fault, kind, plan.size(), connect_target});
  plan.push_back(std::move(fault));
  if (!is_timed(armed.fault)) return;
  world_.scheduler().at(world_.conditions().start + setting<Duration>(armed.fault, "at"),
                        [this, &armed] {
                          const auto stamp = world_.record().stamp();
                          if (armed.kind->at_time(servers_(armed.fault.on), armed.fault)) {
                            ledger_.firings.push_back({stamp, armed.index});
                          }
                        });
}

void Injector::disarm() {
  for (auto& armed : armed_) armed.spent = true;
}

bool Injector::applies(Armed& armed, const Call& call) {
  const auto& fault = armed.fault;
  if (armed.spent || !addresses(fault, call)) return false;
  const int turn = ++armed.seen - fault.nth;
  if (turn < 0 || (needs_of(fault) & ~call.traits) != 0) return false;
  if (world_.now() < armed.window_end) return true;
  if (fault.times != always && turn >= fault.times) return false;
  if (armed.kind->windowed) armed.window_end = world_.now() + setting<Duration>(fault, "for");
  armed.spent = armed.kind->at_connect;
  return true;
}

std::vector<std::unique_ptr<Effect>> Injector::effects_for(Pipeline& pipeline) {
  std::vector<std::unique_ptr<Effect>> effects;
  for (auto& armed : armed_) {
    if (!applies(armed, pipeline.call())) continue;
    effects.push_back(
        armed.kind->effect({pipeline, armed.fault, armed.index, effects.size(), armed.window_end}));
  }
  return effects;
}

void Injector::inject_at_connect(ServerControl& server, std::size_t attempt, bool ahead) {
  for (auto& armed : armed_) {
    const auto& fault = armed.fault;
    if (armed.spent || !armed.connect_target || armed.connect_target->attempt != attempt ||
        fault.on.substr(0, fault.on.find('.')) != server.name()) {
      continue;
    }
    armed.spent = true;
    ledger_.firings.push_back({world_.record().stamp(), armed.index});
    if (armed.kind->at_handshake) {
      server.stall_handshakes(fault.times);
      continue;
    }
    const auto duration = setting<Duration>(fault, "for");
    if (ahead) {
      server.refuse(armed.connect_target->lead + duration, fault.times == always ? always : 0);
    } else {
      server.refuse(duration, fault.times);
    }
  }
}

}  // namespace misfire
