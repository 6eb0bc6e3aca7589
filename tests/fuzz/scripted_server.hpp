// A real server that sends whatever a script says, for the steps of conversation.cpp.
#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "harness/clients/bridge/listener.hpp"
#include "harness/clients/bridge/proxy.hpp"

namespace misfire::fuzz {

class ScriptedServer {
 public:
  // Becomes the upstream of that provider.
  ScriptedServer(WorldView& world, const std::string& provider);

  // To the oldest connection that is still open.
  void send(std::string_view bytes, bool then_closes);
  void pump();
  // Closes every connection, and waits as misfire does when a client has ended.
  void drain();

 private:
  Listener listener_;
  std::deque<Descriptor> connections_;
  Proxy proxy_{std::chrono::milliseconds(1)};
};

}  // namespace misfire::fuzz
