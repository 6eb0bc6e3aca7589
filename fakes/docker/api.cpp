// The Docker Engine API, version 1.41, on a Unix socket. docs/fakes.md lists what is modelled.
#include "fakes/docker/api.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "fakes/docker/routes.hpp"
#include "harness/text/strings.hpp"

namespace misfire::docker {
namespace {

constexpr std::string_view api_version = "1.41";
constexpr int api_minor_version = 41;
constexpr std::string_view daemon_version = "20.10.24";

void ping(const Context& context) {
  auto response = head(200, "text/plain; charset=utf-8");
  response.body = "OK";
  send(*context.exchange, std::move(response));
}

void version(const Context& context) {
  send(*context.exchange, json_reply(200, {{"Version", daemon_version},
                                           {"ApiVersion", api_version},
                                           {"MinAPIVersion", "1.12"},
                                           {"Os", "linux"},
                                           {"Arch", "amd64"},
                                           {"GoVersion", "go1.19.8"},
                                           {"GitCommit", "5d6db84"},
                                           {"KernelVersion", "6.1.0"},
                                           {"Platform", {{"Name", ""}}}}));
}

struct Endpoint {
  std::string_view methods;
  std::string_view path;  // "*" stands for the id.
  Operation operation;
  void (*serve)(const Context&);
};

const std::vector<Endpoint>& endpoints() {
  using namespace trait;
  static const std::vector<Endpoint> table{
      {"GET HEAD", "_ping", {"docker.ping", "Is the daemon up?"}, ping},
      {"GET", "version", {"docker.version", "The daemon's version"}, version},
      {"POST", "containers/create", {"docker.create", "Create a container"}, create_container},
      {"POST",
       "containers/*/start",
       {"docker.start", "Start a container", starts_command},
       start_container},
      {"POST",
       "containers/*/wait",
       {"docker.wait", "Wait for a container's exit code", exit_code},
       wait_container},
      {"POST",
       "containers/*/attach",
       {"docker.attach", "Stream a container's output"},
       attach_container},
      {"GET",
       "containers/*/logs",
       {"docker.logs", "Read or follow a container's log"},
       container_logs},
      {"GET", "containers/*/json", {"docker.inspect", "A container's state"}, inspect_container},
      {"GET", "containers/json", {"docker.list", "List containers"}, list_containers},
      {"POST", "containers/*/stop", {"docker.stop", "SIGTERM, then SIGKILL"}, stop_container},
      {"POST", "containers/*/kill", {"docker.kill", "Signal a container"}, kill_container},
      {"DELETE", "containers/*", {"docker.remove", "Remove a container"}, remove_container},
      {"POST",
       "containers/*/exec",
       {"docker.exec_create", "Prepare a command in a container"},
       create_exec},
      {"POST",
       "exec/*/start",
       {"docker.exec_start", "Start it and stream its output", starts_command},
       start_exec},
      {"GET",
       "exec/*/json",
       {"docker.exec_inspect", "Its state and exit code", exit_code},
       inspect_exec},
  };
  return table;
}

class Api final : public Provider {
 public:
  Api(World& world, const WorldSpec& spec) : daemon_(world, spec, provider_name) {}

  Route route(const Request& request) override {
    std::span<const std::string> segments = request.segments;
    std::string asked_version;
    if (!segments.empty() && segments[0].starts_with("v1.")) {
      asked_version = segments[0].substr(1);
      segments = segments.subspan(1);
    }
    for (const auto& endpoint : endpoints()) {
      if (!contains(endpoint.methods, request.method)) continue;
      const auto id = match_path(endpoint.path, segments);
      if (!id) continue;
      Route route{&endpoint.operation};
      describe(route, endpoint, request, *id);
      route.serve = [this, &endpoint, id = *id, asked_version](const ExchangePtr& exchange) {
        check_version(asked_version);
        endpoint.serve({daemon_, exchange, exchange->request(), id});
      };
      return route;
    }
    throw NotModelled(request.method + ' ' + request.path);
  }

  Response error(int status, std::string_view message) const override {
    return json_reply(status, {{"message", message}});
  }

  Duration stop(const Restart& restart) override { return daemon_.go_down(restart); }
  void start(const Restart& restart) override { daemon_.come_up(restart); }

 private:
  static void check_version(const std::string& asked) {
    if (asked.empty() || parse_integer(asked.substr(2)) <= api_minor_version) return;
    throw HttpError(
        400, fmt::format("client version {} is too new. Maximum supported API version is {}", asked,
                         api_version));
  }

  // Names the command and the container that a request concerns, for faults to match on.
  void describe(Route& route, const Endpoint& endpoint, const Request& request,
                const std::string& id) const {
    route.target = id;
    if (const auto exec = daemon_.find_exec(id)) {
      route.command = exec->command.text;
      route.target = exec->container->config.name;
    } else if (const auto container = daemon_.find(id)) {
      route.command = container->command.text;
      route.target = container->config.name;
    }
    try {
      if (endpoint.serve == create_container) {
        auto config = read_container_config(request);
        route.command = parse_command(std::move(config.argv)).text;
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

}  // namespace

bool Context::flag(std::string_view name) const {
  const auto value = lowercase(trim(request.parameter(name)));
  return !value.empty() && value != "0" && value != "no" && value != "false" && value != "none";
}

Response head(int status, std::string_view content_type) {
  Response response{status,
                    {{"Api-Version", std::string(api_version)},
                     {"Docker-Experimental", "false"},
                     {"Ostype", "linux"},
                     {"Server", fmt::format("Docker/{} (linux)", daemon_version)}}};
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

ProviderSpec provider_spec(const std::shared_ptr<const WorldSpec>& spec) {
  ProviderSpec provider{
      .name = provider_name,
      .operations = {},
      .make = [spec](World& world) { return std::make_unique<Api>(world, *spec); },
      .unix_socket = true,
      .variables = {"DOCKER_HOST"}};
  for (const auto& endpoint : endpoints()) provider.operations.push_back(&endpoint.operation);
  return provider;
}

}  // namespace misfire::docker
