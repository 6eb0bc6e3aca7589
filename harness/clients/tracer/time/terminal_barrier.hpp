// What is written to a pseudo-terminal is carried across by a kernel thread. Until that has run,
// the writer and the reader both look idle.
#pragma once

#include "harness/clients/system/descriptor.hpp"

namespace misfire::tracer {

class TerminalBarrier {
 public:
  TerminalBarrier();

  // That work is begun in order, so this sends bytes through a terminal of its own and waits for
  // them.
  void wait() const;

 private:
  Descriptor master_;
  Descriptor slave_;
};

}  // namespace misfire::tracer
