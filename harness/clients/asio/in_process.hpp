#pragma once

#include <memory>

#include "harness/clients/client_under_test.hpp"
#include "misfire/io.hpp"

namespace misfire {

// A C++ client, run on the simulation's own streams and timers.
std::shared_ptr<const ClientUnderTest> in_process(Client client);

}  // namespace misfire
