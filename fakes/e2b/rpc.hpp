// How envd's services are called: the Connect protocol, with JSON messages.
#pragma once

#include <span>

#include "fakes/e2b/service.hpp"

namespace misfire::vm::e2b {

struct Context {
  Service& service;
  Machine& machine;
  const ExchangePtr& exchange;
  const Request& request;
  const Json& message;

  void reply(const Json& answer = Json::object()) const {
    exchange->reply(json_response(200, answer));
  }
};

struct Method {
  std::string_view name;
  const Operation& operation;
  bool streams = false;
  // An HttpError that it throws becomes the Connect error that has that status.
  void (*serve)(const Context&) = nullptr;
};

// Gives a route with everything but `serve`.
using Addresser = Route (*)(const Fleet&, const Method&, const Request&, const Json& message);

// Nothing unless the request is for one of these methods of the service `name`.
std::optional<Route> route_method(Service& service, std::string_view name,
                                  std::span<const Method> methods, Addresser address,
                                  const Request& request);

// What the request's headers ask of a stream.
struct Timing {
  explicit Timing(const Request& request);

  std::optional<Duration> deadline;
  Duration keepalive;
};

void open_stream(Exchange& exchange);
void end_at_deadline(const ExchangePtr& exchange, const Timing& timing);
std::string stream_message(const Json& message);
std::string stream_end();

}  // namespace misfire::vm::e2b
