#include "fakes/routes/real_ports.hpp"

#include "harness/base/strings.hpp"
#include "harness/provider/exchange.hpp"

namespace misfire::routes {
namespace {

constexpr Operation port_read{"http.port_read", "Read from a port that a real guest publishes",
                              trait::rate_limited};
constexpr Operation port_write{"http.port_write", "Any other request to such a port",
                               trait::rate_limited | trait::starts_command};

int port_of(const Request& request) {
  const auto host = request.header("host");
  return static_cast<int>(parse_integer(host.substr(host.rfind(':') + 1)).value_or(80));
}

}  // namespace

std::array<const Operation*, 2> RealPorts::operations() {
  return {&port_read, &port_write};
}

bool RealPorts::lead_to_a_guest(const Request& request) const {
  return world_.real_ports().contains(port_of(request));
}

Route RealPorts::route(const Request& request) {
  const bool reads = request.method == "GET" || request.method == "HEAD";
  Route route{reads ? &port_read : &port_write, {}, request.path};
  route.serve = [this, named = route](const ExchangePtr& exchange) {
    if (!lead_to_a_guest(exchange->request())) return exchange->reset();
    if (!observer_) observer_ = real::plain_observer(world_, backing_);
    world_.real_ports().at(port_of(exchange->request()))(exchange,
                                                         observer_->watch(named, exchange));
  };
  return route;
}

}  // namespace misfire::routes
