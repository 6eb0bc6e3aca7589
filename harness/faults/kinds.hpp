// The rows of the fault table. Each is defined beside its effect.
#pragma once

#include "harness/faults/table.hpp"

namespace misfire::kinds {

// connection_faults.cpp
FaultKind refuse();
FaultKind drop_request();
FaultKind stale_connection();
FaultKind lose_reply();
FaultKind delay_reply();
// status_faults.cpp
FaultKind error();
FaultKind throttle();
// stream_faults.cpp
FaultKind cut();
FaultKind end_early();
FaultKind stall();
FaultKind rechunk();
// provider_faults.cpp
FaultKind exit_minus_one();
FaultKind restart();

Parameter close_parameter();

}  // namespace misfire::kinds
