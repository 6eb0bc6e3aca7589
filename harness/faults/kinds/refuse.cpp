#include "harness/faults/effect.hpp"

namespace misfire::kinds {
namespace {

using namespace std::chrono_literals;
using Type = Parameter::Type;

// The injector refuses the attempt itself. This is for a request on a connection that was
// already open: it finds the listener gone.
class Refuse final : public Effect {
 public:
  using Effect::Effect;

  bool admit() override {
    damage();
    pipeline().server().refuse(setting<Duration>(fault(), "for"),
                               fault().times == always ? always : 0);
    pipeline().drop(Close::reset);
    return false;
  }
};

}  // namespace

FaultKind refuse() {
  return {
      .name = "refuse",
      .took_effect = TookEffect::no,
      .fault_class = FaultClass::connection,
      .client_sees = "Connect fails",
      .parameters = {{"for", Type::duration, 1s, "how long connections are refused"}},
      .effect = make_effect<Refuse>,
      .variants = [](const Target&) { return std::vector<Variant>{{.persistently_too = true}}; },
      .at_connect = true};
}

}  // namespace misfire::kinds
