// The Engine API's handlers. api.cpp holds the table that leads to them.
#pragma once

#include <string>

#include "fakes/docker/daemon.hpp"
#include "fakes/guest/json_body.hpp"
#include "harness/wire/exchange.hpp"

namespace misfire::docker {

inline constexpr std::string_view provider_name = "docker";

struct Context {
  Daemon& daemon;
  const ExchangePtr& exchange;
  const Request& request;
  const std::string& id;  // The container or exec in the path.

  // A query flag, as the daemon reads one: anything but "", 0, no, false and none is true.
  bool flag(std::string_view name) const;
};

// With the daemon's usual headers.
Response head(int status, std::string_view content_type = {});
Response json_reply(int status, const Json& body);
// As the daemon's HTTP server does, this chunks a body that overflows its buffer.
void send(Exchange& exchange, Response response);

// container_routes.cpp
ContainerConfig read_container_config(const Request& request);
void create_container(const Context& context);
void start_container(const Context& context);
void stop_container(const Context& context);
void kill_container(const Context& context);
void remove_container(const Context& context);
void wait_container(const Context& context);

// inspect_routes.cpp
void inspect_container(const Context& context);
void list_containers(const Context& context);

// stream_routes.cpp
void attach_container(const Context& context);
void container_logs(const Context& context);
ExecConfig read_exec_config(const Request& request);
void create_exec(const Context& context);
void start_exec(const Context& context);
void inspect_exec(const Context& context);

}  // namespace misfire::docker
