// What a fake gives the rest of misfire. Each has one line in fakes/providers.cpp.
#pragma once

#include <memory>
#include <vector>

#include "fakes/kit/shape.hpp"
#include "harness/provider/provider.hpp"

namespace misfire {

struct GuestSpec;
class TrafficObserver;

// A scenario's `world`, which has been validated.
struct WorldSettings {
  const Document& document;
  const Tree& world;
  std::shared_ptr<const GuestSpec> guest;
};

struct Fake {
  std::vector<Shape> keys;  // The keys that this fake adds to a scenario's `world`.
  ProviderSpec (*set_up)(const WorldSettings&);
  // Set if the real thing's traffic shows what ran in it.
  std::unique_ptr<TrafficObserver> (*make_observer)(WorldView&, const GuestSpec&) = nullptr;
};

}  // namespace misfire
