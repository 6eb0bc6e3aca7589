// The Engine API's handlers. api.cpp holds the table that leads to them.
#pragma once

#include <string>

#include "fakes/docker/api_version.hpp"
#include "fakes/docker/daemon.hpp"
#include "fakes/kit/json_body.hpp"
#include "harness/service/exchange.hpp"

namespace misfire::docker {

inline constexpr std::string_view provider_name = "docker";

struct Context {
  Daemon& daemon;
  const ExchangePtr& exchange;
  const Request& request;
  const std::string& id;  // The container, exec or image in the path.
  ApiVersion api;

  // A query flag, as the daemon reads one: anything but "", 0, no, false and none is true.
  bool flag(std::string_view name) const;
};

// With the daemon's usual headers.
Response head(int status, std::string_view content_type = {}, ApiVersion api = {});
Response json_reply(int status, const Json& body);
// As the daemon's HTTP server does, this chunks a body that overflows its buffer.
void send(Exchange& exchange, Response response);

// Throws HttpError with the complaint of Go's strconv.`function`.
std::int64_t go_integer(std::string_view text, std::string_view function = "Atoi",
                        int status = 500);

// system_routes.cpp
void ping(const Context& context);
void version(const Context& context);
void info(const Context& context);
void inspect_network(const Context& context);
void inspect_volume(const Context& context);
void inspect_plugin(const Context& context);

// image_routes.cpp
std::string pulled_reference(const Request& request);
void pull_image(const Context& context);
void tag_image(const Context& context);
void commit_container(const Context& context);
// The request for a container, with what its image adds.
Request with_image_config(const Context& context);

// image_listing.cpp
void inspect_image(const Context& context);
void list_images(const Context& context);
void image_history(const Context& context);

// image_removal.cpp
void remove_image(const Context& context);
void prune_images(const Context& context);

// builder/build_routes.cpp
void build_image(const Context& context);
void prune_build_cache(const Context& context);

// container_routes.cpp
ContainerConfig read_container_config(const Request& request);
void create_container(const Context& context);
void start_container(const Context& context);
void stop_container(const Context& context);
void restart_container(const Context& context);
void check_terminal_size(const Request& request);
void resize_container(const Context& context);
void kill_container(const Context& context);
void remove_container(const Context& context);
void wait_container(const Context& context);

// inspect_routes.cpp
void inspect_container(const Context& context);
void list_containers(const Context& context);

// stream_routes.cpp
void attach_container(const Context& context);
void container_logs(const Context& context);

// exec_routes.cpp
ExecConfig read_exec_config(const Request& request);
void create_exec(const Context& context);
void start_exec(const Context& context);
void resize_exec(const Context& context);
void inspect_exec(const Context& context);

// archive_routes.cpp
void stat_archive(const Context& context);
void get_archive(const Context& context);
void put_archive(const Context& context);

}  // namespace misfire::docker
