// A provider that stands in front of a real server. docs/own-server.md describes both kinds.
#pragma once

#include "fakes/kit/fake.hpp"

namespace misfire::real {

struct Backing {
  bool is_service = false;  // Otherwise an upstream.
  std::shared_ptr<const GuestSpec> guest;
  // The fakes whose routes name its requests, the first that knows one. The first gives the
  // address.
  Providers namers;
  decltype(Fake::make_observer) make_observer = nullptr;
};

ProviderSpec in_front_of(Backing backing);

}  // namespace misfire::real
