// Joins real sockets to a world's simulated links, so that any program can be a client.
#pragma once

#include <poll.h>

#include <functional>
#include <list>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/service/host_ports.hpp"
#include "harness/subjects/process/listener.hpp"
#include "harness/world/world.hpp"

namespace misfire {

class Bridge final : private HostPorts {
 public:
  enum class Mode {
    // Nobody sees a refused attempt or an idle client. So the listeners really close, and each
    // piece of a reply waits until the last one has had time to be read.
    unsupervised,
    // A supervisor admits or refuses each attempt, and runs the scheduler only when all is idle.
    supervised,
  };

  struct Endpoint {
    Server& server;
    Listener listener;
    // A port that a service opened. A supervisor leads it to the listener, which has another.
    std::optional<std::uint16_t> opened_as{};
  };

  Bridge(World& world, const std::string& folder, Mode mode);
  ~Bridge() override;

  const std::list<Endpoint>& endpoints() const { return endpoints_; }
  // Whether a service has had that port open in this run.
  bool has_opened(std::uint16_t port) const { return ever_opened_.contains(port); }
  // The variables that lead a client to the fakes.
  const Fields& variables() const { return variables_; }

  // Closes every connection, and serves `world` at the same addresses. The old one must not run on.
  void move_to(World& world);

  // Sets how to signal the child process at the other end of a socket. It says if there was one.
  using Signaller = std::function<bool(int socket, int signal)>;
  void signal_with(Signaller signaller) { signaller_ = std::move(signaller); }

  void add_descriptors(std::vector<pollfd>& descriptors) const;
  // Accepts, reads and writes what it can without blocking. Returns whether anything moved.
  bool pump();
  // Takes in every connection and byte that a paused client has left waiting.
  void catch_up();
  // Whether a piece is waiting for its turn, so that `pump` should be called again soon.
  bool pacing() const;
  bool has_connections() const { return !connections_.empty(); }
  // Counts what has been sent to clients, closes and signals included.
  std::size_t deliveries() const { return deliveries_; }
  // Acknowledges what has arrived. Until then, Nagle's algorithm holds back a client's next write.
  void acknowledge() const;

 private:
  class Connection;

  bool open(std::uint16_t port, std::string_view provider) override;
  void close(std::uint16_t port) override;
  bool accept(Endpoint& endpoint);
  void open_and_close_endpoints();

  World* world_;
  Mode mode_;
  std::list<Endpoint> endpoints_;
  std::set<std::uint16_t> ever_opened_;
  Fields variables_;
  Signaller signaller_;
  std::list<Connection> connections_;
  std::size_t deliveries_ = 0;
};

// Waits until a descriptor is ready, a signal arrives or `timeout` passes. Returns whether one is.
bool wait_for(std::vector<pollfd>& descriptors, Duration timeout);

}  // namespace misfire
