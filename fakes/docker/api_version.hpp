// The version of the Engine API that a request asks for. Up to 1.41 it is answered as dockerd 20.10
// would answer it, and otherwise as dockerd 26.1 would.
#pragma once

#include <string>
#include <string_view>

#include "harness/provider/message.hpp"

namespace misfire::docker {

struct ApiVersion {
  // A path with no version asks for the current one.
  static ApiVersion of(const Request& request);

  // Throws HttpError or NotModelled if no daemon that is modelled serves it.
  void check() const;
  bool at_least(int wanted) const { return minor >= wanted; }
  bool is_old() const { return minor <= 41; }
  // What the daemon that answers says of itself.
  std::string_view daemon_api() const { return is_old() ? "1.41" : "1.45"; }
  std::string_view daemon_release() const { return is_old() ? "20.10.24" : "26.1.5"; }

  int minor = 45;
};

inline constexpr ApiVersion old_api{41};

// An error that the two daemons word differently. By itself it is the old daemon's.
class Reworded : public HttpError {
 public:
  Reworded(const HttpError& old, const HttpError& current) : HttpError(old), current_(current) {}
  Reworded(int status, const std::string& old, const std::string& current)
      : HttpError(status, old), current_(status, current) {}

  const HttpError& in(ApiVersion version) const { return version.is_old() ? *this : current_; }

 private:
  HttpError current_;
};

}  // namespace misfire::docker
