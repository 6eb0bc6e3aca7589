// Names the requests that go to a real server, and records what its traffic shows.
#pragma once

#include "harness/provider/exchange.hpp"
#include "harness/provider/real_servers.hpp"

namespace misfire {

class TrafficObserver {
 public:
  virtual ~TrafficObserver() = default;

  // Names a request. The route has no `serve`, and no operation if the request is unknown.
  virtual Route route(const Request& request) = 0;
  virtual Response error(int status, std::string_view message) const = 0;
  // Calls `pass_on` once it has learnt what it must know before the server acts on the request.
  virtual void prepare(const Route& /*route*/, const std::function<void()>& pass_on) { pass_on(); }
  // The request is about to be passed on.
  virtual ReplyWatcher watch(const Route& route, const ExchangePtr& exchange) = 0;
  virtual void finish() {}
};

}  // namespace misfire
