// What a real daemon's replies show of its containers and commands. What a run made is removed.
#pragma once

#include "fakes/guest/rules/spec.hpp"
#include "fakes/kit/traffic_observer.hpp"

namespace misfire::docker {

std::unique_ptr<TrafficObserver> make_observer(WorldView& world, const GuestSpec& guest);

}  // namespace misfire::docker
