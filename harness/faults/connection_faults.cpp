// Faults that lose or hold up a whole request or a whole reply.
#include "harness/faults/effect.hpp"
#include "harness/faults/kinds.hpp"

namespace misfire::kinds {
namespace {

using namespace std::chrono_literals;
using Type = Parameter::Type;

const Parameters& by_reset() {
  static const Parameters with{{"close", "reset"}};
  return with;
}

// The injector refuses the attempt itself. This is for a request on a connection that was
// already open: it finds the listener gone.
class Refuse final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    damage();
    exchange().server().refuse(setting<Duration>(fault(), "for"),
                               fault().times == always ? always : 0);
    exchange().drop(Close::reset);
    return false;
  }
};

class DropRequest final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    hang_up();
    return false;
  }
};

class StaleConnection final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    if (!exchange().call().reused) {
      fire(/*avoided=*/true);
      return true;
    }
    hang_up();
    return false;
  }
};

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

class DelayReply final : public Effect {
 public:
  using Effect::Effect;

  void pass(Piece piece) override {
    if (released_) return forward(std::move(piece));
    held_.push_back(std::move(piece));
    if (fired()) return;
    fire();
    after(setting<Duration>(fault(), "by"), [this] {
      released_ = true;
      for (auto& held : held_) forward(std::move(held));
    });
  }

 private:
  std::vector<Piece> held_;
  bool released_ = false;
};

class DelayRequest final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    fire();
    world().scheduler().after(setting<Duration>(fault(), "by"),
                              [late = exchange().shared_from_this()] { late->serve(); });
    return false;
  }
};

}  // namespace

Parameter close_parameter() {
  return {"close", Type::choice, "fin", "how the connection closes", {"fin", "reset"}};
}

FaultKind refuse() {
  return {.name = "refuse",
          .took_effect = "no",
          .client_sees = "Connect fails",
          .parameters = {{"for", Type::duration, 1s, "how long connections are refused"}},
          .effect = make_effect<Refuse>,
          .variants = [](const Call&) { return std::vector<Variant>{{.persistently_too = true}}; },
          .at_connect = true};
}

FaultKind drop_request() {
  return {.name = "drop_request",
          .took_effect = "no",
          .client_sees = "Closed before any reply",
          .parameters = {close_parameter()},
          .effect = make_effect<DropRequest>,
          .variants = [](const Call&) {
            return std::vector<Variant>{{.persistently_too = true}, {by_reset()}};
          }};
}

FaultKind stale_connection() {
  return {.name = "stale_connection",
          .took_effect = "no",
          .client_sees = "A reused connection is closed as the request arrives",
          .parameters = {close_parameter()},
          .effect = make_effect<StaleConnection>,
          .variants = [](const Call& call) {
            if (!call.reused) return std::vector<Variant>{};
            return std::vector<Variant>{{.persistently_too = true}, {by_reset()}};
          }};
}

FaultKind lose_reply() {
  return {.name = "lose_reply",
          .took_effect = "yes",
          .client_sees = "Closed before any reply",
          .parameters = {close_parameter(),
                         {"after", Type::duration, std::nullopt,
                          "close this long after the request; without it, when the reply is due"}},
          .effect = make_effect<LoseReply>,
          .variants = [](const Call& call) {
            std::vector<Variant> variants{{.persistently_too = true}, {by_reset()}};
            // Whether the work is over when the client retries often decides what the retry does.
            if ((call.traits & trait::starts_command) != 0) {
              const bool waits = call.answered && call.answered->at > call.asked.at;
              variants.push_back({{{"after", waits ? 0s : 2s}}});
            }
            return variants;
          }};
}

FaultKind delay_reply() {
  return {.name = "delay_reply",
          .took_effect = "yes",
          .client_sees = "The reply, late",
          .parameters = {{"by", Type::duration, 5s, "how late"}},
          .effect = make_effect<DelayReply>,
          .variants = [](const Call&) { return std::vector<Variant>{{.persistently_too = true}}; }};
}

FaultKind delay_request() {
  return {.name = "delay_request",
          .took_effect = "yes, late",
          .client_sees = "Nothing for a while; the request takes effect even if it has given up",
          .parameters = {{"by", Type::duration, 5s, "how late"}},
          .effect = make_effect<DelayRequest>,
          .variants = [](const Call&) {
            return std::vector<Variant>{{{}, Fairness::harsh}};
          }};
}

}  // namespace misfire::kinds
