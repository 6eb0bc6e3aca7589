#include "fakes/docker/import_hints.hpp"

namespace misfire::docker {
namespace {

// Any service may have a /version or a /volumes/NAME.
std::vector<std::string_view> paths_if_surely_docker(std::string_view path, bool named) {
  if (named || path.starts_with("/v1.") || path.starts_with("/containers/")) return {path};
  return {};
}

}  // namespace

ImportHints import_hints() {
  return {.phrases = {{"docker exec", "docker.exec_start"},
                      {"fetching server api version", "docker.version"},
                      {"failed to start containers", "docker.start"},
                      {"docker start", "docker.start"},
                      {"docker run", "docker.create"},
                      {"docker create", "docker.create"},
                      {"docker pull", "docker.pull"},
                      {"docker logs", "docker.logs"},
                      {"docker wait", "docker.wait"},
                      {"docker inspect", "docker.inspect"},
                      {"docker ps", "docker.list"},
                      {"docker stop", "docker.stop"},
                      {"docker rm", "docker.remove"},
                      {"docker build", "docker.build"},
                      {"docker kill", "docker.kill"},
                      {"docker restart", "docker.restart"},
                      {"docker attach", "docker.attach"},
                      {"docker events", "docker.events"},
                      {"docker cp", "docker.get_archive"},
                      {"compose exec", "docker.exec_start"},
                      {"compose logs", "docker.logs"},
                      {"error grabbing logs", "docker.logs"},
                      {"error waiting for container", "docker.wait"},
                      {"pulling fs layer", "docker.pull"},
                      {"registry-1.docker.io", "docker.pull"}},
          .weak_phrases = {{"response from daemon", "docker.exec_create"},
                           {"bollard", "docker.exec_create"},
                           {"hyperlegacyerror", "docker.exec_create"},
                           {"docker", "docker.exec_create"}},
          .names = {"docker"},
          .paths = paths_if_surely_docker};
}

}  // namespace misfire::docker
