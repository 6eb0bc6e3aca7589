#pragma once

#include <string>

namespace misfire {

// What a client says happened.
struct Claim {
  // Only a client that checks its own results, as a test does, makes the last two kinds.
  enum class Kind {
    plain,
    failed_check,    // The call returned as if it had worked, and its result was rejected.
    expected_error,  // The call failed loudly, as the client meant it to.
  };

  std::string call;  // Empty when the claim is for the whole client.
  bool ok = false;
  std::string text;  // The answer, or the error.
  Kind kind = Kind::plain;
};

}  // namespace misfire
