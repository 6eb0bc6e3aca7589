// The sandboxes that Blaxel's control plane knows by name. It has no I/O.
#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "fakes/blaxel/sandbox.hpp"
#include "fakes/kit/existence.hpp"
#include "fakes/kit/json_body.hpp"
#include "fakes/kit/own_ports.hpp"

namespace misfire::blaxel {

inline constexpr std::string_view workspace_name = "misfire";

struct Settings {
  std::shared_ptr<const GuestSpec> guest;
  PortDelays ports;
  Duration idle_limit{};
  std::optional<std::vector<std::string>> existing;  // Without it, any name is taken to exist.
};

// What a client asks to have created.
struct Order {
  std::string name{};
  guest::Environment environment{};  // For every command.
  std::optional<Duration> life{};
  Json metadata = Json::object();
  Json spec = {{"runtime", {{"image", "blaxel/base-image:latest"}}}};
};

struct Hosted {
  Hosted(WorldView& world, const Settings& settings, Order wanted, bool seeded);

  bool removed() const { return sandbox.dead_status() == 404; }
  bool failed() const { return sandbox.dead_status() == 502; }

  Order order;
  Duration created;
  ResourceId resource;
  Sandbox sandbox;
  std::size_t serial = 0;  // How many came before it.
  Scheduler::Ticket expiry{};
};

class Workspace {
 public:
  Workspace(WorldView& world, const Settings& settings);

  // Returns null if no sandbox has this name.
  Hosted* find(std::string_view name);
  // Like `find`, but a name that is new to the run may be taken to have been there all along.
  Hosted* find_or_assume(const std::string& name);
  void never_assume(const std::string& name) { assumed_.exclude(name); }
  // Oldest first.
  std::vector<Hosted*> all();

  // Makes up a name if the order has none.
  Hosted& create(Order order);
  void remove(Hosted& hosted);
  bool kill(Hosted& hosted, Kill::Then then);

  void use(HostPorts& host) { ports_.use(host); }
  std::string url_of(const Hosted& hosted);

 private:
  Hosted& add(Order order, bool seeded);
  void release(const Hosted& hosted);

  WorldView& world_;
  const Settings& settings_;
  Random random_;
  std::list<Hosted> hosted_;  // A removed one stays here, since timers may refer to it.
  AssumedNames assumed_{settings_.existing.has_value()};
  OwnPorts ports_{world_, OwnPorts::Range::sandbox, "sandbox gateway"};
  int gateway_port_ = 0;
};

}  // namespace misfire::blaxel
