// One fault acting on one request. The base class lets everything through.
#pragma once

#include <memory>
#include <utility>

#include "harness/faults/pipeline.hpp"
#include "harness/faults/plan.hpp"

namespace misfire {

class Effect {
 public:
  explicit Effect(const Injection& injection) : injection_(injection) {}
  virtual ~Effect() = default;

  // Before the fake sees the request. False keeps the request from it.
  virtual bool admit() { return true; }
  // Just after the fake took the request.
  virtual void served() {}
  // Each piece of the reply, on its way to the wire.
  virtual void pass(Piece piece) { forward(std::move(piece)); }

  // The counterparts of the functions of `Exchange` with these names.
  virtual void start_command(CommandStart& /*start*/, bool /*endless*/) {}
  virtual CommandSink filter(const CommandPath& /*path*/, CommandSink next) { return next; }
  virtual ExitStatus report(ExitStatus status) { return status; }
  // `taken` bytes were offered before these.
  virtual std::size_t admit_input(std::size_t /*taken*/, std::size_t offered) { return offered; }

  const Fault& fault() const { return injection_.fault; }

  // Records that the fault really did something. A fault that never does has proved nothing.
  void fire(bool avoided = false) { fire_at(world().record().stamp(), avoided); }
  void fire_at(Stamp stamp, bool avoided = false) {
    if (std::exchange(fired_, true)) return;
    pipeline().ledger().firings.push_back(
        {stamp, injection_.index, avoided, pipeline().call_index()});
  }

  // Fires, and records that the client will not get the true reply.
  void damage() {
    fire();
    call().damaged = true;
  }

 protected:
  Exchange& exchange() const { return pipeline().exchange(); }
  Pipeline& pipeline() const { return injection_.pipeline; }
  Call& call() const { return pipeline().call(); }
  WorldView& world() const { return exchange().world(); }
  Duration window_end() const { return injection_.window_end; }
  bool fired() const { return fired_; }

  void forward(Piece piece) { pipeline().pass(injection_.stage + 1, std::move(piece)); }

  void answer(Response response) {
    damage();
    pipeline().pass_reply(injection_.stage + 1, std::move(response), Framing::sized);
  }

  // For an effect whose `admit` held the request back. Its client may have gone.
  void admit_now() { pipeline().admit(injection_.stage + 1); }

  // Closes the connection as the fault's `close` parameter says.
  void hang_up() {
    damage();
    const auto how = setting<std::string>(fault(), "close");
    if (how == "silent") return pipeline().fall_silent();
    pipeline().drop(how == "reset" ? Close::reset : how == "fin" ? Close::fin : Close::unannounced);
  }

  // Runs `action` later, if the client is still there.
  void after(Duration delay, Scheduler::Action action) {
    world().scheduler().after(delay,
                              [held = exchange().shared_from_this(), action = std::move(action)] {
                                if (held->connected()) action();
                              });
  }

 private:
  Injection injection_;
  bool fired_ = false;
};

template <class T>
std::unique_ptr<Effect> make_effect(const Injection& injection) {
  return std::make_unique<T>(injection);
}

}  // namespace misfire
