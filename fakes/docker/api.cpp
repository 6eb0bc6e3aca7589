// The Docker Engine API, on a Unix socket. docs/docker.md lists what is modelled.

#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/import_hints.hpp"
#include "fakes/docker/options.hpp"
#include "fakes/docker/routes.hpp"
#include "fakes/docker/traffic_observer.hpp"
#include "fakes/kit/fake.hpp"
#include "fakes/kit/router.hpp"
#include "harness/base/strings.hpp"

namespace misfire::docker {
namespace {

// When its containers have stopped, a daemon still answers for a moment on open connections.
constexpr Duration time_to_exit = std::chrono::milliseconds(100);

struct Endpoint {
  std::string_view methods;
  std::string_view path;
  Operation operation;
  void (*serve)(const Context&);
};

// NOLINTNEXTLINE(readability-function-size): it is one table
const std::vector<Endpoint>& endpoints() {
  using namespace trait;
  // clang-format off
  static const std::vector<Endpoint> table{
      {"GET HEAD", "_ping", {"docker.ping", "Is the daemon up?", self_description}, ping},
      {"GET", "version", {"docker.version", "The daemon's version", self_description}, version},
      {"GET", "info", {"docker.info", "The daemon's settings and counts", self_description}, info},
      {"GET", "system/df", {"docker.df", "The room that images, containers and volumes take"},
       disk_usage},
      {"POST", "images/create", {"docker.pull", "Pull or import an image", progress}, pull_image},
      {"GET", "images/json", {"docker.image_list", "List images"}, list_images},
      {"GET", "images/{id...}/json", {"docker.image_inspect", "Is an image there?", lookup},
       inspect_image},
      {"GET", "images/{id...}/history", {"docker.image_history", "The steps that made an image"},
       image_history},
      {"POST", "images/{id...}/tag", {"docker.tag", "Give an image a name"}, tag_image},
      {"DELETE", "images/{id...}", {"docker.image_remove", "Remove an image or a name"}, remove_image},
      {"POST", "images/prune", {"docker.image_prune", "Remove unused images"}, prune_images},
      {"POST", "commit", {"docker.commit", "Make an image of a container"}, commit_container},
      {"POST", "build", {"docker.build", "Build an image", progress}, build_image},
      {"POST", "build/prune", {"docker.build_prune", "Empty BuildKit's cache"}, prune_build_cache},
      {"POST", "containers/create", {"docker.create", "Create a container"}, create_container},
      {"POST", "containers/{id}/start",
       {"docker.start", "Start a container", starts_command | runs_programs | race},
       start_container},
      {"POST", "containers/{id}/wait", {"docker.wait", "Wait for a container's exit code", exit_code},
       wait_container},
      {"POST", "containers/{id}/attach",
       {"docker.attach", "Stream a container's output", output | input}, attach_container},
      {"GET", "containers/{id}/logs",
       {"docker.logs", "Read or follow a container's log", reads_data},
       container_logs},
      {"GET", "containers/{id}/json", {"docker.inspect", "A container's state", lookup},
       inspect_container},
      {"GET", "containers/json", {"docker.list", "List containers"}, list_containers},
      {"POST", "containers/{id}/stop", {"docker.stop", "SIGTERM, then SIGKILL", removes}, stop_container},
      {"POST", "containers/{id}/restart",
       {"docker.restart", "Stop a container and start it again", starts_command | runs_programs},
       restart_container},
      {"POST", "containers/{id}/kill", {"docker.kill", "Signal a container", removes}, kill_container},
      {"POST", "containers/{id}/resize", {"docker.resize", "Resize a container's terminal"},
       resize_container},
      {"DELETE", "containers/{id}", {"docker.remove", "Remove a container"}, remove_container},
      {"DELETE", "containers/{id}/{alias}", {"docker.unlink", "Remove a link"}, remove_link},
      {"POST", "containers/{id}/exec", {"docker.exec_create", "Prepare a command in a container"},
       create_exec},
      {"POST", "exec/{id}/start",
       {"docker.exec_start", "Start it and stream its output",
        starts_command | runs_programs | output | input | handle}, start_exec},
      {"GET", "exec/{id}/json",
       {"docker.exec_inspect", "Its state and exit code", exit_code | exit_state | handle | lookup},
       inspect_exec},
      {"POST", "exec/{id}/resize", {"docker.exec_resize", "Resize its terminal"}, resize_exec},
      {"HEAD", "containers/{id}/archive", {"docker.stat_archive", "What is at a path in a container?"},
       stat_archive},
      {"GET", "containers/{id}/archive", {"docker.get_archive", "Copy files out of a container",
        lookup | reads_data},
       get_archive},
      {"PUT", "containers/{id}/archive", {"docker.put_archive", "Copy files into a container", input},
       put_archive},
      {"POST", "containers/{id}/pause", {"docker.pause", "Freeze a container"}, pause_container},
      {"POST", "containers/{id}/unpause", {"docker.unpause", "Let it run on"}, unpause_container},
      {"POST", "containers/{id}/rename", {"docker.rename", "Rename a container"}, rename_container},
      {"POST", "containers/{id}/update", {"docker.update", "Change its limits or restart policy"},
       update_container},
      {"GET", "containers/{id}/changes", {"docker.diff", "The files that a container has changed"},
       container_changes},
      {"GET", "containers/{id}/top", {"docker.top", "A container's processes"}, container_top},
      {"GET", "containers/{id}/stats", {"docker.stats", "What a container uses"}, container_stats},
      {"POST", "containers/prune", {"docker.prune", "Remove stopped containers"}, prune_containers},
      {"GET", "events", {"docker.events", "Read or follow the daemon's events"}, stream_events},
      {"POST", "networks/create", {"docker.network_create", "Create a network"}, create_network},
      {"GET", "networks", {"docker.network_list", "List networks"}, list_networks},
      {"GET", "networks/{id}", {"docker.network_inspect", "A network and its containers"},
       inspect_network},
      {"POST", "networks/{id}/connect", {"docker.network_connect", "Put a container on a network"},
       connect_network},
      {"POST", "networks/{id}/disconnect", {"docker.network_disconnect", "Take it off"},
       disconnect_network},
      {"DELETE", "networks/{id}", {"docker.network_remove", "Remove a network"}, remove_network},
      {"POST", "networks/prune", {"docker.network_prune", "Remove unused networks"},
       prune_networks},
      {"POST", "volumes/create", {"docker.volume_create", "Create a volume"}, create_volume},
      {"GET", "volumes", {"docker.volume_list", "List volumes"}, list_volumes},
      {"GET", "volumes/{id}", {"docker.volume_inspect", "Is a volume there?"}, inspect_volume},
      {"DELETE", "volumes/{id}", {"docker.volume_remove", "Remove a volume"}, remove_volume},
      {"POST", "volumes/prune", {"docker.volume_prune", "Remove unused volumes"}, prune_volumes},
      {"GET", "plugins/{id...}/json", {"docker.plugin_inspect", "Always 404"}, inspect_plugin},
      {"POST", "swarm/leave", {"docker.swarm_leave", "Always 503"}, leave_swarm},
  };
  // clang-format on
  return table;
}

std::optional<Routed<Endpoint>> find_endpoint(const Request& request) {
  Segments segments = request.segments;
  if (!segments.empty() && segments[0].starts_with("v1.")) segments = segments.subspan(1);
  if (segments.size() == 2 && segments[1].empty()) segments = segments.first(1);
  return find_route(endpoints(), request.method, segments);
}

class Api final : public Provider, public PortOpener {
 public:
  Api(WorldView& world, const Spec& spec) : daemon_(world, spec, provider_name) {}

  Route route(const Request& request) override {
    const auto found = find_endpoint(request);
    if (!found) throw NotModelled(request.method + ' ' + request.path);
    const auto& endpoint = found->row;
    const auto id = found->captures["id"];
    Route route{&endpoint.operation};
    describe(route, endpoint, request, id);
    route.serve = [this, &endpoint, id](const ExchangePtr& exchange) {
      const auto api = ApiVersion::of(exchange->request());
      api.check();
      try {
        endpoint.serve({daemon_, exchange, exchange->request(), id, api});
      } catch (const Reworded& error) {
        throw HttpError(error.in(api));
      }
    };
    return route;
  }

  Response error(int status, std::string_view message) const override {
    return json_reply(status, {{"message", message}});
  }

  Duration stop(const Restart& restart) override {
    const bool stops_containers = restart.graceful && !restart.live_restore;
    return daemon_.go_down(restart) + (stops_containers ? time_to_exit : Duration::zero());
  }
  void start(const Restart& restart) override { daemon_.come_up(restart); }
  bool kill(const Kill& kill) override { return daemon_.kill(kill); }
  void forget() override { daemon_.forget_execs(); }
  void use(HostPorts& ports) override { daemon_.ports().use(ports); }

 private:
  // Names the command and the container that a request concerns, for faults to match on.
  void describe(Route& route, const Endpoint& endpoint, const Request& request,
                const std::string& id) const {
    route.target = endpoint.serve == pull_image ? pulled_reference(request) : id;
    if (endpoint.serve == pull_image && request.parameter("fromImage").empty()) {
      route.target = request.parameter("repo");
      route.lacks |= trait::progress;  // An import fails with a status.
    }
    if (endpoint.serve == build_image) route.target = request.parameter("t");
    if (endpoint.serve == commit_container) route.target = request.parameter("container");
    if (const auto exec = daemon_.find_exec(id)) {
      route.command = exec->command.text;
      route.target = exec->container->config.name;
      if (!exec->config.attach_stdin) route.lacks |= trait::input;
    } else if (const auto container = daemon_.find(id);
               container && endpoint.path.starts_with("containers/")) {
      route.command = container->command.text;
      route.target = container->config.name;
      if (!container->config.auto_remove) route.lacks |= trait::race;
    }
    try {
      if (endpoint.serve == create_container) {
        auto config = read_container_config(read_create_body(request), request.parameter("name"));
        route.command = parse_command(config.argv).text;
        route.target = std::move(config.name);
      } else if (endpoint.serve == create_exec) {
        route.command = parse_command(read_exec_config(request).argv).text;
      }
    } catch (const HttpError&) {
      route.command.clear();  // The handler will answer with the error.
    }
  }

  Daemon daemon_;
};

Fields settings_for_clients(const std::string& /*address*/, const std::string& /*folder*/) {
  return {// The CLI takes no notice of a Linux daemon that offers only the classic builder.
          {"DOCKER_BUILDKIT", "0"},
          // The reaper is a container that calls the daemon, which no guest can.
          {"TESTCONTAINERS_RYUK_DISABLED", "true"},
          // From inside a container, it would look for published ports on the bridge's gateway.
          {"TESTCONTAINERS_HOST_OVERRIDE", "127.0.0.1"}};
}

ProviderSpec set_up(const WorldSettings& settings) {
  const auto spec = std::make_shared<const Spec>(read_spec(settings));
  ProviderSpec provider{
      .name = provider_name,
      .operations = {},
      .make = [spec](WorldView& world) { return std::make_unique<Api>(world, *spec); },
      .unix_socket = true,
      .variables = {"DOCKER_HOST"},
      .overriding_variables = {"docker_context", "docker_tls*", "docker_cert_path",
                               "docker_buildkit"},
      .configure = settings_for_clients,
      .import_hints = import_hints()};
  for (const auto& endpoint : endpoints()) provider.operations.push_back(&endpoint.operation);
  return provider;
}

}  // namespace

std::pair<const Operation*, std::string> identify(const Request& request) {
  const auto found = find_endpoint(request);
  if (!found) return {};
  return {&found->row.operation, found->captures["id"]};
}

bool Context::flag(std::string_view name) const {
  const auto value = lowercase(trim(request.parameter(name)));
  return !value.empty() && value != "0" && value != "no" && value != "false" && value != "none";
}

std::int64_t go_integer(std::string_view text, std::string_view function, int status) {
  if (const auto number = parse_integer(text)) return *number;
  throw HttpError(status,
                  fmt::format("strconv.{}: parsing \"{}\": invalid syntax", function, text));
}

Response head(int status, std::string_view content_type, ApiVersion api) {
  Response response{status,
                    {{"Api-Version", std::string(api.daemon_api())},
                     {"Docker-Experimental", "false"},
                     {"Ostype", "linux"},
                     {"Server", fmt::format("Docker/{} (linux)", api.daemon_release())}}};
  if (!content_type.empty()) response.headers.emplace_back("Content-Type", content_type);
  return response;
}

Response json_reply(int status, const Json& body) {
  auto response = head(status, "application/json");
  response.body = to_wire(body) + '\n';
  return response;
}

void send(Exchange& exchange, Response response) {
  constexpr std::size_t buffer_size = 2048;
  const auto framing = response.body.size() > buffer_size ? Framing::chunked : Framing::sized;
  exchange.reply(std::move(response), framing);
}

Fake fake() {
  return {world_keys(), set_up, make_observer};
}

}  // namespace misfire::docker
