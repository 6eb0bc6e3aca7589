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
                      {"in exec_start", "docker.exec_start"},
                      {"in exec_create", "docker.exec_create"},
                      {"in exec_inspect", "docker.exec_inspect"},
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
                      {"docker rm", "docker.remove"}},
          .weak_phrases = {{"response from daemon", "docker.exec_create"},
                           {"bollard", "docker.exec_create"},
                           {"hyperlegacyerror", "docker.exec_create"},
                           {"docker", "docker.exec_create"}},
          .names = {"docker"},
          .paths = paths_if_surely_docker};
}

}  // namespace misfire::docker
