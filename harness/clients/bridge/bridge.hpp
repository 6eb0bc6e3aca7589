// Joins real sockets to a world's simulated links, so that any program can be a client.
#pragma once

#include <poll.h>

#include <functional>
#include <list>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/clients/bridge/listener.hpp"
#include "harness/clients/bridge/proxy.hpp"
#include "harness/clients/bridge/replayer.hpp"
#include "harness/clients/bridge/request_order.hpp"
#include "harness/clients/process/program.hpp"
#include "harness/clients/tls/authority.hpp"
#include "harness/provider/host_ports.hpp"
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
    // Set if it speaks SSH: the scenario's name that leads to it, or else empty.
    std::optional<std::string> ssh_host{};
  };

  // Of `program`, it takes the variables and the real servers.
  Bridge(World& world, const std::string& folder, Mode mode, const Program& program);
  ~Bridge() override;

  const std::list<Endpoint>& endpoints() const { return endpoints_; }
  // Whether a service has had that port open in this run.
  bool has_opened(std::uint16_t port) const { return ever_opened_.contains(port); }
  // The variables that lead a client to the fakes.
  const Fields& variables() const { return variables_; }

  Proxy& proxy() { return proxy_; }
  void open_service_port(std::string_view provider) { open(service_port, provider); }
  // Where connections go that are for one of the names at that address. Null if it is none's.
  const Endpoint* endpoint_of_name_at(std::string_view address, std::uint16_t port);
  // Gives a port to each provider that has a name and only a Unix socket.
  void open_ports_for_names();
  bool has_tls_connections() const;
  bool has_ssh_connections() const;
  bool has_served_ssh() const { return has_served_ssh_; }
  // Closes every connection, and serves `world` at the same addresses. The old one must not run on.
  void move_to(World& world);

  // Decides on one connection attempt of a supervised client.
  Admission admit(Server& server);
  // Joins an admitted attempt to the server. `port` is set if a service opened that.
  std::shared_ptr<Link> attach(Server& server, LinkEnd& client, std::uint16_t port = 0);
  // Null stops the recording.
  void record_on(Recording* recording) { recording_ = recording; }
  void record(Recording::Event::Kind kind, std::size_t connection, std::uint64_t value,
              std::string_view text = {});

  // A connection, as a copy of the client must have it again.
  struct Saved {
    std::size_t id = 0;
    std::string provider;
    std::optional<std::uint16_t> opened_as;
    bool input_ended = false;
    bool has_heard = false;
    ConnectionOrder order;
  };
  // Sends each connection's id through it, as 8 bytes, to show which socket of the client's is at
  // its other end. That ends the run. Nothing if one still has something else to send.
  std::optional<std::vector<Saved>> label_connections();
  // Moves to the replayer's world, and opens the ports that are open in it.
  void take_over_from(const Replayer& replayer);
  const Listener& listener_for(const Saved& saved) { return endpoint_for(saved).listener; }
  // Accepts a copy's new connection in place of that one. Returns its socket, or -1 if none came.
  int reconnect(const Saved& saved);

  // Sets how to signal the client, or its child at the other end of a socket. It says if it did.
  using Signaller = std::function<bool(int socket, int signal)>;
  void signal_with(Signaller signaller) { signaller_ = std::move(signaller); }

  // Without a supervisor a published port is really bound, if this agrees.
  void ask_before_binding(std::function<bool()> may_bind) { may_bind_ = std::move(may_bind); }

  void add_descriptors(std::vector<pollfd>& descriptors) const;
  // Accepts, reads and writes what it can without blocking. Returns whether anything moved.
  bool pump();
  // Takes in every connection and byte that a paused client has left waiting.
  void catch_up();
  // What a supervised client sends is held until this passes it on, in one order. With `by_content`
  // false, that is the order of the connections. Returns whether there was any.
  bool release(bool by_content);
  bool holds_input() const;
  // How many connection attempts it has let through.
  std::size_t admissions() const { return admissions_; }
  // For the connections that have no opener yet.
  void name_opener(const Birth& thread);
  // Whether a piece is waiting for its turn, so that `pump` should be called again soon.
  bool pacing() const;
  bool has_connections() const { return !connections_.empty(); }
  // Counts what has been sent to clients and real servers, closes and signals included.
  std::size_t deliveries() { return deliveries_ + proxy_.deliveries(); }
  // Acknowledges what has arrived. Until then, Nagle's algorithm holds back a client's next write.
  void acknowledge() const;

 private:
  class Connection;

  bool open(std::uint16_t port, std::string_view provider) override;
  void close(std::uint16_t port) override;
  void open_for_ssh(Server& server, const std::string& folder);
  bool accept(Endpoint& endpoint);
  Endpoint& endpoint_for(const Saved& saved);
  const Authority& authority();
  const Endpoint* tcp_endpoint_of(std::string_view provider) const;
  void open_and_close_endpoints();

  World* world_;
  Mode mode_;
  std::list<Endpoint> endpoints_;
  std::set<std::uint16_t> ever_opened_;
  Fields variables_;
  std::shared_ptr<const Hosts> hosts_;
  std::optional<Authority> untrusted_authority_;  // For TLS without `hosts_`.
  Proxy proxy_;
  Signaller signaller_;
  std::function<bool()> may_bind_;
  std::list<Connection> connections_;
  std::size_t deliveries_ = 0;
  std::size_t admissions_ = 0;
  std::uint64_t turns_ = 0;
  bool has_served_ssh_ = false;
  Recording* recording_ = nullptr;
  const Replayer* replayer_ = nullptr;
};

// Waits until a descriptor is ready, a signal arrives or `timeout` passes. Returns whether one is.
bool wait_for(std::vector<pollfd>& descriptors, Duration timeout);

}  // namespace misfire
