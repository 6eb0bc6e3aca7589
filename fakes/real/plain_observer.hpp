// For a real server of which misfire knows only that it speaks HTTP.
#pragma once

#include "fakes/kit/traffic_observer.hpp"
#include "fakes/real/front.hpp"

namespace misfire::real {

std::unique_ptr<TrafficObserver> plain_observer(WorldView& world, const Backing& backing);

}  // namespace misfire::real
