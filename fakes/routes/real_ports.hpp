// Requests to the published ports of real guests. The scenario's routes come first.
#pragma once

#include <array>

#include "fakes/real/plain_observer.hpp"

namespace misfire::routes {

class RealPorts {
 public:
  static std::array<const Operation*, 2> operations();

  RealPorts(WorldView& world, std::shared_ptr<const GuestSpec> guests)
      : world_(world), backing_{.is_service = false, .guest = std::move(guests), .namers = {}} {}

  bool lead_to_a_guest(const Request& request) const;
  Route route(const Request& request);

 private:
  WorldView& world_;
  real::Backing backing_;
  std::unique_ptr<TrafficObserver> observer_;
};

}  // namespace misfire::routes
