// The pipes and terminals between misfire and a jail's processes.
#pragma once

#include <list>

#include "harness/clients/system/descriptor.hpp"
#include "harness/provider/jail.hpp"

namespace misfire::tracer {

class JailStreams {
 public:
  // For the agent. Returns the command's own ends.
  std::array<Descriptor, 3> connect(const JailCommand& command);
  void add(Descriptor end, JailStreamPtr stream);
  // For when all processes wait, so that none can take the room or the bytes that were seen.
  // Returns whether anything moved that they could notice.
  bool transfer();
  // How much has been received since the last call.
  std::size_t take_received() { return std::exchange(received_, 0); }

 private:
  struct End {
    Descriptor descriptor;
    JailStreamPtr stream;
  };

  static bool send(const End& end);
  bool receive(const End& end);

  std::list<End> ends_;
  std::size_t received_ = 0;
};

}  // namespace misfire::tracer
