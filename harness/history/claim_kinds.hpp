// Two claims that only a test makes. Each is known by the first words of its text.
#pragma once

#include <string_view>

#include "harness/history/claim.hpp"

namespace misfire {

// The call returned as if it had worked, with a result that the client's own check rejected.
inline constexpr std::string_view failed_check = "a check failed: ";
// The call failed loudly, as the client meant it to.
inline constexpr std::string_view expected_error = "an expected error: ";

inline bool is_failed_check(const Claim& claim) {
  return !claim.ok && claim.text.starts_with(failed_check);
}

inline bool is_expected_error(const Claim& claim) {
  return claim.ok && !claim.call.empty() && claim.text.starts_with(expected_error);
}

}  // namespace misfire
