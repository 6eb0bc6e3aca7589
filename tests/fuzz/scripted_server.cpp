#include "tests/fuzz/scripted_server.hpp"

#include "harness/clients/system/sockets.hpp"
#include "tests/fuzz/targets.hpp"

namespace misfire::fuzz {

ScriptedServer::ScriptedServer(WorldView& world, const std::string& provider)
    : listener_(Listener::at_path(unused_path("server"))) {
  proxy_.move_to(world);
  proxy_.redirect(provider, listener_.url(), /*is_upstream=*/true);
}

void ScriptedServer::send(std::string_view bytes, bool then_closes) {
  pump();
  if (connections_.empty()) return;
  // To close with a request unread would be a reset.
  std::string request;
  while (receive_some(connections_.front(), request) == Received::bytes) request.clear();
  send_some(connections_.front(), bytes);
  if (then_closes) connections_.pop_front();
  pump();
}

void ScriptedServer::pump() {
  do {
    while (auto connection = listener_.accept()) connections_.push_back(std::move(connection));
  } while (proxy_.pump());
}

void ScriptedServer::drain() {
  // A reply can lead misfire to ask something more, which must not wait either.
  listener_.close(/*remove_file=*/true);
  connections_.clear();
  proxy_.drain();
  listener_.open();
}

}  // namespace misfire::fuzz
