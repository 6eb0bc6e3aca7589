#pragma once

#include <string>

namespace misfire {

// What a client says happened.
struct Claim {
  std::string call;  // Empty when the claim is for the whole client.
  bool ok = false;
  std::string text;  // The answer, or the error.
};

}  // namespace misfire
