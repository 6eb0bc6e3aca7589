// A fault that lets the request through, and then signals a process that is waiting for the reply.
#pragma once

#include "harness/faults/effect.hpp"

namespace misfire {

// The fault has the parameter `after`.
class SignalEffect : public Effect {
 public:
  using Effect::Effect;

  bool admit() final {
    // In a step of its own: only then is the client idle, and the signal's moment exact.
    after(delay_, [this] {
      send_signal();
      // Or the reply would race with a handler.
      after({}, [this] {
        holds_reply_ = false;
        for (auto& piece : std::exchange(held_, {})) forward(std::move(piece));
      });
    });
    return true;
  }

  void pass(Piece piece) final {
    holds_reply_ ? held_.push_back(std::move(piece)) : forward(std::move(piece));
  }

 private:
  virtual void send_signal() = 0;

  Duration delay_ = setting<Duration>(fault(), "after");
  bool holds_reply_ = delay_ == Duration::zero();
  std::vector<Piece> held_;
};

}  // namespace misfire
