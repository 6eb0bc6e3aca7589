// Checks of misfire's own invariants. They stay on in every build.
#pragma once

#include <stdexcept>
#include <string>

namespace misfire {

// A bug in misfire. The program exits 4, and it never counts as the client's failure.
class InternalError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

[[noreturn]] inline void assertion_failed(const char* condition, const char* file, int line) {
  throw InternalError(std::string(file) + ':' + std::to_string(line) + ": expected " + condition);
}

}  // namespace misfire

#define MISFIRE_ASSERT(condition) \
  ((condition) ? void() : ::misfire::assertion_failed(#condition, __FILE_NAME__, __LINE__))
