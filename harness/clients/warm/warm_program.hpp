// Warm starts of a child program. A plan is replayed from a known run if there is one, or else run
// by a copy of the client as it was just before the first fault, or else run cold.
#pragma once

#include "harness/clients/process/program.hpp"

namespace misfire {

// `program` must outlive the result.
std::unique_ptr<WarmStarts> warm_program(const Program& program, WarmStarts::Setup setup);

}  // namespace misfire
