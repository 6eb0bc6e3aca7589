// What a fault can do to a provider as a whole.
#pragma once

#include "harness/service/provider.hpp"

namespace misfire {

class ServerControl {
 public:
  virtual ~ServerControl() = default;

  virtual std::string_view name() const = 0;
  virtual Provider& provider() = 0;
  // Refuses connections for `duration`, and in any case the next `attempts` of them.
  virtual void refuse(Duration duration, int attempts) = 0;
  virtual void restart(const Restart& restart) = 0;
};

}  // namespace misfire
