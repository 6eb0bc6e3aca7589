// The part of a real guest that really runs programs. The kernel still keeps the guest's files and
// its table of processes, and plays what a rule answers, so a fake need not know which guest it
// has.
#pragma once

#include "fakes/guest/kernel/process.hpp"
#include "harness/provider/real_servers.hpp"

namespace misfire::guest {

class RealSide {
 public:
  virtual ~RealSide() = default;

  // A program that stands for the real one which its arguments name.
  virtual Task<int> run(Process& process) = 0;
  // Passes a request on to whatever listens on that port.
  virtual void serve(int port, const ExchangePtr& exchange, ReplyWatcher watcher) = 0;
};

}  // namespace misfire::guest
