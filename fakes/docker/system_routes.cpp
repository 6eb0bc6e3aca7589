// The daemon itself, and plugins, which `docker inspect` tries after a 404.
#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/descriptions.hpp"
#include "fakes/docker/options.hpp"
#include "fakes/docker/routes.hpp"

namespace misfire::docker {
namespace {

constexpr std::string_view kernel_version = "6.1.0";

}  // namespace

void ping(const Context& context) {
  auto response = head(200, "text/plain; charset=utf-8", context.api);
  response.body = "OK";
  send(*context.exchange, std::move(response));
}

Json version_details(ApiVersion api) {
  Json body{{"ApiVersion", api.daemon_api()},
            {"MinAPIVersion", api.is_old() ? "1.12" : "1.24"},
            {"Os", "linux"},
            {"Arch", "amd64"},
            {"GoVersion", "go1.19.8"},
            {"GitCommit", "5d6db84"},
            {"BuildTime", "2023-05-18T08:38:34.000000000+00:00"},
            {"KernelVersion", kernel_version}};
  const Json engine{{"Name", "Engine"}, {"Version", api.daemon_release()}, {"Details", body}};
  body["Components"] = Json::array({engine});
  body["Version"] = api.daemon_release();
  body["Platform"] = {{"Name", ""}};
  return body;
}

void version(const Context& context) {
  send(*context.exchange, json_reply(200, version_details(context.api)));
}

Json info_of(Daemon& daemon, ApiVersion api) {
  const auto& containers = daemon.containers();
  const auto running = std::ranges::count_if(containers, &Container::active);
  const auto paused = std::ranges::count_if(containers, &Container::paused);
  const Json swarm{{"LocalNodeState", "inactive"}, {"ControlAvailable", false}, {"NodeID", ""}};
  return {{"ID", "6d697366-6972-4500-8000-000000000000"},
          {"Name", "misfire"},
          {"Debug", false},
          {"ExperimentalBuild", false},
          {"Images", daemon.images().all().size()},
          {"Containers", containers.size()},
          {"ContainersRunning", running - paused},
          {"ContainersPaused", paused},
          {"ContainersStopped", std::ssize(containers) - running},
          {"Driver", "overlay2"},
          {"LoggingDriver", "json-file"},
          {"NCPU", host_cores},
          {"MemTotal", host_memory},
          {"OperatingSystem", "Linux"},
          {"Labels", Json::array()},
          {"SecurityOptions", Json::array()},
          {"DefaultRuntime", "runc"},
          {"Runtimes", {{"runc", {{"path", "runc"}}}}},
          {"DockerRootDir", "/var/lib/docker"},
          {"OSType", "linux"},
          {"Architecture", "x86_64"},
          {"KernelVersion", kernel_version},
          {"ServerVersion", api.daemon_release()},
          {"IndexServerAddress", "https://index.docker.io/v1/"},
          {"Swarm", swarm}};
}

void info(const Context& context) {
  context.exchange->reply(json_reply(200, info_of(context.daemon, context.api)), Framing::chunked);
}

void disk_usage(const Context& context) {
  const auto types = context.api.at_least(42) ? context.request.parameters("type") : Words{};
  for (const auto& type : types) {
    if (!is_among(type, "build-cache container image volume"))
      throw HttpError(400, "unknown object type: " + type);
  }
  const auto wants = [&](const char* type) {
    return types.empty() || std::ranges::count(types, type) > 0;
  };
  std::int64_t layers_size = 0;
  for (const auto& image : context.daemon.images().all()) layers_size += image->own_size();
  send(*context.exchange,
       json_reply(200, {{"LayersSize", wants("image") ? layers_size : 0},
                        {"Images", wants("image") ? image_usage(context) : Json()},
                        {"Containers", wants("container") ? container_usage(context) : Json()},
                        {"Volumes", wants("volume") ? volume_usage(context) : Json()},
                        {"BuildCache", wants("build-cache") ? Json::array() : Json()}}));
}

void leave_swarm(const Context& /*context*/) {
  throw HttpError(503, "This node is not part of a swarm");
}

void inspect_plugin(const Context& context) {
  throw HttpError(404, fmt::format("plugin \"{}\" not found", context.id));
}

}  // namespace misfire::docker
