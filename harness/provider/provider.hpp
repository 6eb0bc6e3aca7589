// What the harness needs from a fake.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/history/operation.hpp"
#include "harness/provider/import_hints.hpp"
#include "harness/provider/message.hpp"
#include "misfire/duration.hpp"

namespace misfire {

class Exchange;
class WorldView;
using ExchangePtr = std::shared_ptr<Exchange>;

// What a request is. Finding that out has no effect; only `serve` has.
struct Route {
  const Operation* operation = nullptr;
  std::string command{};                            // The command that it starts or concerns.
  std::string target{};                             // The container, process or path that it names.
  std::function<void(const ExchangePtr&)> serve{};  // May throw HttpError or NotModelled.
  Traits lacks = 0;  // Traits of the operation that this request does not have.
};

struct Restart {
  bool graceful = false;  // SIGTERM rather than SIGKILL.
  bool live_restore = false;
  Duration down{};
};

struct Kill {
  enum class Then {
    dead,      // The target is still listed, but does nothing.
    removed,   // The target is gone.
    replaced,  // An empty one answers under the same name.
  };
  std::string target;  // What the faulted request was about. Empty for everything that runs.
  Then then = Then::dead;
};

class Provider {
 public:
  virtual ~Provider() = default;

  // Throws NotModelled for a route that the fake does not know.
  virtual Route route(const Request& request) = 0;
  // An error in the provider's own format.
  virtual Response error(int status, std::string_view message) const = 0;
  // How long an idle connection is kept.
  virtual std::optional<Duration> idle_limit() const { return std::nullopt; }

  // The service goes down. Returns how long it goes on serving the connections that are open.
  virtual Duration stop(const Restart& restart) = 0;
  virtual void start(const Restart& restart) = 0;
  // A container, sandbox or VM dies, with all that runs in it. False if there is none to kill.
  virtual bool kill(const Kill& /*kill*/) { return false; }
  // Forgets the ids of commands, for operations with `trait::handle`. The commands run on.
  virtual void forget() {}
  // Restarts the daemon inside the guest, for operations with `trait::inner_service`.
  virtual void restart_inner_service(const Restart& /*restart*/) {}
  // The client has ended. One that stands in front of an upstream clears up there.
  virtual void finish() {}
};

// How a provider is made and how a child program finds it.
struct ProviderSpec {
  std::string_view name;
  std::vector<const Operation*> operations;
  std::function<std::unique_ptr<Provider>(WorldView&)> make;
  bool unix_socket = false;
  // The fake hands out its address as `https://`, so TLS is served even without `world.hosts`.
  bool serves_tls = false;
  // It also takes requests over SSH, on a port of their own.
  bool serves_ssh = false;
  // The variables that hold its address, as `unix://PATH` or `http://127.0.0.1:PORT`.
  std::vector<std::string_view> variables{};
  // Globs, in lower case, on inherited variables that would lead a client somewhere else.
  std::vector<std::string> overriding_variables{};
  // Further variables for the client, given that address and a private folder to write in.
  std::function<Fields(const std::string& address, const std::string& folder)> configure{};
  ImportHints import_hints{};
};

using Providers = std::vector<ProviderSpec>;

const Operation* find_operation(const Providers& providers, std::string_view name);

}  // namespace misfire
