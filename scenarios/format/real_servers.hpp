// A scenario's `service` and `env`, and the upstreams that a command line adds to it.
#pragma once

#include "fakes/kit/document.hpp"
#include "fakes/kit/shape.hpp"
#include "scenarios/format/scenario.hpp"

namespace misfire {

Shape service_shape();
// Puts providers in front of the real servers. The world must have been read.
void read_real_servers(const Document& document, const Surroundings& surroundings,
                       Scenario& scenario);
// The document must have been validated.
Fields read_environment(const Document& document);

}  // namespace misfire
