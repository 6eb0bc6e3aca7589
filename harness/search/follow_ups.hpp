// The second faults that the default search tries: on the requests of a recovery, and on a command
// that really fails.
#pragma once

#include <optional>

#include "harness/judge/invariant.hpp"
#include "harness/search/candidates.hpp"

namespace misfire {

struct FollowUp {
  std::string path;  // Equal for trials in which the client took the same way.
  std::set<std::size_t> calls;
};

// Nothing if the last fault of the trial led to no requests worth a second fault.
std::optional<FollowUp> follow_up_of(const Trial& trial, const Reference& reference);
std::vector<Candidate> second_faults(const Trial& trial, const FollowUp& follow_up,
                                     const RequestClasses& classes, const FaultChoice& choice);

}  // namespace misfire
