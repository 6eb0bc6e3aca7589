#include "harness/faults/effect.hpp"

namespace misfire::kinds {

// The injector holds up the connection itself, so there is nothing left to do to a request.
FaultKind stall_handshake() {
  return {.name = "stall_handshake",
          .took_effect = TookEffect::no,
          .fault_class = FaultClass::delay,
          .client_sees = "The connection opens, but its TLS or SSH handshake is never answered",
          .effect = make_effect<Effect>,
          .variants =
              [](const Target& target) {
                if (!target.call.secure || target.call.reused) return std::vector<Variant>{};
                return std::vector<Variant>{{.persistently_too = true}};
              },
          .endless = true,
          .at_connect = true,
          .at_handshake = true};
}

}  // namespace misfire::kinds
