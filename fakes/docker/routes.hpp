// The Engine API's handlers. api.cpp holds the table that leads to them.
#pragma once

#include <string>

#include "fakes/docker/api_version.hpp"
#include "fakes/docker/daemon.hpp"
#include "fakes/kit/json_body.hpp"
#include "harness/provider/exchange.hpp"

namespace misfire::docker {

inline constexpr std::string_view provider_name = "docker";

struct Context {
  Daemon& daemon;
  const ExchangePtr& exchange;
  const Request& request;
  const std::string& id;  // The container, exec, image, network or volume in the path.
  ApiVersion api;

  // A query flag, as the daemon reads one: anything but "", 0, no, false and none is true.
  bool flag(std::string_view name) const;
};

// The request's operation, which is null if there is none, and the id in its path.
std::pair<const Operation*, std::string> identify(const Request& request);
// A response with the headers that the daemon always sends.
Response head(int status, std::string_view content_type = {}, ApiVersion api = {});
Response json_reply(int status, const Json& body);
// As the daemon's HTTP server does, this chunks a body that overflows its buffer.
void send(Exchange& exchange, Response response);

// Throws HttpError with the error message of Go's strconv.`function`.
std::int64_t go_integer(std::string_view text, std::string_view function = "Atoi",
                        int status = 500);

// system_routes.cpp
void ping(const Context& context);
void version(const Context& context);
void info(const Context& context);
void disk_usage(const Context& context);
void leave_swarm(const Context& context);
void inspect_plugin(const Context& context);

// image_routes.cpp
std::string pulled_reference(const Request& request);
// The name in the parameters `repo` and `tag`, if there is one.
std::vector<ImageName> names_asked_for(const Request& request);
void pull_image(const Context& context);
void tag_image(const Context& context);
void commit_container(const Context& context);
// The request for a container, with what its image adds.
Json with_image_config(Daemon& daemon, const Json& body);

// image_listing.cpp
void inspect_image(const Context& context);
void list_images(const Context& context);
Json image_usage(const Context& context);
void image_history(const Context& context);

// image_removal.cpp
void remove_image(const Context& context);
void prune_images(const Context& context);

// builder/build_routes.cpp
void build_image(const Context& context);
void prune_build_cache(const Context& context);

// builder/import_route.cpp
void import_image(const Context& context);

// container_routes.cpp
void create_container(const Context& context);
void start_container(const Context& context);
void stop_container(const Context& context);
void restart_container(const Context& context);
void check_terminal_size(const Request& request);
void resize_terminal(Process& process, const Request& request);
void resize_container(const Context& context);
void kill_container(const Context& context);
void remove_container(const Context& context);
void remove_link(const Context& context);
void rename_container(const Context& context);
void update_container(const Context& context);
void prune_containers(const Context& context);
void wait_container(const Context& context);

// process_routes.cpp
void pause_container(const Context& context);
void unpause_container(const Context& context);
void container_top(const Context& context);
void container_stats(const Context& context);

// network_routes.cpp
void create_network(const Context& context);
void inspect_network(const Context& context);
void list_networks(const Context& context);
void connect_network(const Context& context);
void disconnect_network(const Context& context);
void remove_network(const Context& context);
void prune_networks(const Context& context);

// volume_routes.cpp
void create_volume(const Context& context);
void inspect_volume(const Context& context);
void list_volumes(const Context& context);
Json volume_usage(const Context& context);
void remove_volume(const Context& context);
void prune_volumes(const Context& context);

// event_routes.cpp
void stream_events(const Context& context);

// inspect_routes.cpp
void inspect_container(const Context& context);
void list_containers(const Context& context);
Json container_usage(const Context& context);
void container_changes(const Context& context);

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
