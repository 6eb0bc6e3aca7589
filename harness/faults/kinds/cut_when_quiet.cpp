#include <algorithm>

#include "harness/faults/break_point.hpp"

namespace misfire::kinds {
namespace {

using namespace std::chrono_literals;
using Type = Parameter::Type;

// The idle timeout of most load balancers.
constexpr Duration default_quiet_limit = 60s;

class CutWhenQuiet final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    look_in(limit_);
    return true;
  }

  void pass(Piece piece) override {
    const bool kept_alive = piece.kind == Piece::Kind::end && world().now() - start_ > limit_;
    if (kept_alive) fire(/*avoided=*/true);
    forward(std::move(piece));
  }

 private:
  void look_in(Duration delay) {
    after(delay, [this] {
      if (call().delivered) return;
      const auto quiet = world().now() - pipeline().server().last_traffic_on(call().connection);
      quiet < limit_ ? look_in(limit_ - quiet) : hang_up();
    });
  }

  Duration limit_ = setting<Duration>(fault(), "for");
  Duration start_ = world().now();
};

std::vector<Variant> cut_when_quiet_variants(const Target& target) {
  const auto& call = target.call;
  Duration last = call.asked.at;
  Duration longest{};
  for (const auto& frame : call.shape.frames)
    longest = std::max(longest, frame.at - std::exchange(last, frame.at));
  longest = std::max(longest, call.shape.ended.value_or(last) - last);
  if (longest < default_quiet_limit) return {};
  std::vector<Variant> variants{{.persistently_too = true}};
  // SSH seldom has a proxy in front of it, and a firewall that forgets a connection tells nobody.
  if (call.over_ssh) variants.push_back({.with = {{"close", "silent"}}, .endless = true});
  return variants;
}

}  // namespace

FaultKind cut_when_quiet() {
  return {.name = "cut_when_quiet",
          .took_effect = TookEffect::yes,
          .fault_class = FaultClass::partial,
          .client_sees = "The connection closes once nothing has crossed it for a while",
          .parameters = {{"for", Type::duration, default_quiet_limit,
                          "how long both sides may be silent"},
                         close_parameter()},
          .effect = make_effect<CutWhenQuiet>,
          .variants = cut_when_quiet_variants,
          .hides = [](const Call& call, Duration moment) {
            return call.answered && call.shape.framing == Framing::until_close &&
                   !shows_early_end(call.shape, moment);
          }};
}

}  // namespace misfire::kinds
