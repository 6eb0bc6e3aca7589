#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

using Type = Parameter::Type;

class Goaway final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    if (!call().multiplexed()) return true;
    const bool refuses = !setting<bool>(fault(), "after_effect");
    refuses || !drains_ ? damage() : fire();
    pipeline().stream()->go_away(refuses);
    return !refuses;
  }

  void pass(Piece piece) override {
    fired() && !drains_ ? pipeline().drop(Close::fin) : forward(std::move(piece));
  }

 private:
  bool drains_ = setting<bool>(fault(), "drains");
};

// A refusal never persists here. Libraries rightly repeat a refused request at once, on top of
// their caller's attempts, and that would count as hammering.
std::vector<Variant> goaway_variants(const Target& target) {
  if (!target.call.multiplexed()) return {};
  return {{{{"after_effect", true}}}, {}, {{{"after_effect", true}, {"drains", true}}}};
}

}  // namespace

FaultKind goaway() {
  return {.name = "goaway",
          .took_effect = TookEffect::if_after_effect,
          .fault_class = FaultClass::connection,
          .client_sees = "An HTTP/2 GOAWAY, which says whether the request was taken",
          .parameters = {{"after_effect", Type::flag, false,
                          "the request is taken, and the connection closes when the reply is due"},
                         {"drains", Type::flag, false,
                          "with after_effect, the reply arrives in full before the close"}},
          .effect = make_effect<Goaway>,
          .variants = goaway_variants};
}

}  // namespace misfire::kinds
