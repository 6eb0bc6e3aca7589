// A provider's listener: its open connections, and the times when it refuses new ones.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "harness/faults/server_control.hpp"
#include "harness/sim/link.hpp"

namespace misfire {

class Session;
class World;

inline constexpr std::size_t open_connection_limit = 512;

class Server final : public ServerControl {
 public:
  Server(World& world, const ProviderSpec& spec);
  ~Server() override;

  World& world() { return world_; }
  const ProviderSpec& spec() const { return spec_; }
  std::string_view name() const override { return spec_.name; }
  // Made on first use: most runs touch one provider.
  Provider& provider() override;

  // Decides on one connection attempt, and records it if it is refused.
  bool admit();
  // Opens a connection that `admit` let in.
  std::shared_ptr<Link> accept(LinkEnd& client);
  void forget(std::size_t connection);

  bool refusing() const;
  // A daemon that is shut down politely removes its socket file.
  bool socket_removed() const { return restarting_ && graceful_; }
  void refuse(Duration duration, int attempts) override;
  void stall_handshakes(int connections) override { handshakes_to_stall_ = connections; }
  void restart(const Restart& restart) override;
  void add_page(std::string path, Response page) override;
  const Response* page_at(const std::string& path) const;
  Duration last_traffic_on(std::size_t connection) const override;
  bool signal_caller(std::size_t connection, int signal) override;
  void close_all();
  // For a bridge that cannot see refused attempts: starts a planned refusal ahead of its attempt.
  void anticipate_refusal();

  // Makes the run inconclusive, and returns what to tell the client.
  std::string not_modelled(const NotModelled& error);
  // The requests that have no complete reply yet.
  std::vector<std::string> unanswered();

 private:
  World& world_;
  const ProviderSpec& spec_;
  std::unique_ptr<Provider> provider_;
  std::map<std::size_t, std::shared_ptr<Session>> sessions_;
  std::map<std::string, Response> pages_;
  std::size_t attempts_ = 0;
  Duration refusing_until_{};
  int attempts_to_refuse_ = 0;
  int handshakes_to_stall_ = 0;
  bool restarting_ = false;
  bool graceful_ = false;
};

}  // namespace misfire
