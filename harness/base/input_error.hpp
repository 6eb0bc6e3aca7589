#pragma once

#include <stdexcept>

namespace misfire {

// Something that the user can fix: an argument, a scenario, a file. Any other exception that
// reaches `main` is a bug in misfire.
class InputError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

}  // namespace misfire
