// The world in which a command really fails. There the answer may rightly differ, to say so.
#pragma once

#include "harness/judge/answers.hpp"

namespace misfire {

// Whether `start` ended by itself with an error, where the fault-free run's did not.
inline bool failed_for_real(const Starts& starts, const Start& start) {
  return start.ran_to_its_end() && start.end->exit_code != 0 && !starts.fault_free.empty() &&
         starts.fault_free.front().succeeded();
}

// Whether a command failed, never to succeed, and the client's answer says something new.
bool reports_a_failed_command(const Evidence& evidence);

}  // namespace misfire
