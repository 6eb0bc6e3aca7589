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
FaultKind delay_request();
// status_faults.cpp
FaultKind lag();
FaultKind error();
FaultKind throttle();
// stream_faults.cpp
FaultKind cut();
FaultKind end_early();
FaultKind stall();
FaultKind rechunk();
// content_faults.cpp
FaultKind inband_error();
FaultKind garble();
FaultKind misresume();
// command_faults.cpp
FaultKind exit_minus_one();
FaultKind late_exit();
FaultKind lose_tail();
FaultKind short_write();
FaultKind overrun();
// provider_faults.cpp
FaultKind kill();
FaultKind forget();
FaultKind restart();

Parameter close_parameter();

}  // namespace misfire::kinds
