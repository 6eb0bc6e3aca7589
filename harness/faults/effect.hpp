// One fault acting on one exchange. The base class lets everything through, which is all that a
// fault needs if each protocol conveys it in its own way (see `Exchange::struck_by`).
#pragma once

#include <memory>

#include "harness/faults/plan.hpp"
#include "harness/world/exchange.hpp"
#include "harness/world/world.hpp"

namespace misfire {

class Effect {
 public:
  explicit Effect(const Strike& strike) : strike_(strike) {}
  virtual ~Effect() = default;

  // Before the fake sees the request. False keeps the request from it.
  virtual bool admit() { return true; }
  // Just after the fake took the request.
  virtual void served() {}
  // Each piece of the reply, on its way to the wire.
  virtual void pass(Piece piece) { forward(std::move(piece)); }

  const Fault& fault() const { return strike_.fault; }

  // Records that the fault really did something. A fault that never does has proved nothing.
  void fire(bool avoided = false) { fire_at(world().stamp(), avoided); }
  void fire_at(Stamp stamp, bool avoided = false) {
    if (std::exchange(fired_, true)) return;
    world().ledger().firings.push_back({stamp, strike_.index, avoided, exchange().call_index()});
  }

  // Fires, and records that the client will not get the true reply.
  void damage() {
    fire();
    exchange().call().damaged = true;
  }

 protected:
  Exchange& exchange() const { return strike_.exchange; }
  World& world() const { return strike_.exchange.world(); }
  Duration window_end() const { return strike_.window_end; }
  bool fired() const { return fired_; }

  void forward(Piece piece) { exchange().pass(strike_.stage + 1, std::move(piece)); }

  void answer(Response response) {
    damage();
    exchange().pass_reply(strike_.stage + 1, std::move(response), Framing::sized);
  }

  // Closes the connection as the fault's `close` parameter says.
  void hang_up() {
    damage();
    exchange().drop(setting<std::string>(fault(), "close") == "reset" ? Close::reset : Close::fin);
  }

  // Runs `action` later, if the client is still there.
  void after(Duration delay, Scheduler::Action action) {
    world().scheduler().after(delay,
                              [held = exchange().shared_from_this(), action = std::move(action)] {
                                if (held->connected()) action();
                              });
  }

 private:
  Strike strike_;
  bool fired_ = false;
};

template <class T>
std::unique_ptr<Effect> make_effect(const Strike& strike) {
  return std::make_unique<T>(strike);
}

}  // namespace misfire
