// What a scenario says of every Docker daemon.
#pragma once

#include "fakes/guest/rules/spec.hpp"
#include "fakes/kit/fake.hpp"

namespace misfire::docker {

struct ContainerSpec {
  std::string name;
  std::string image = "busybox";
  std::string service{};  // The Compose service, if that differs from the container's name.
  std::string project{};
  std::vector<std::string> command{"sleep", "infinity"};
  std::map<std::string, std::string> labels{};
  FileSpecs files{};
  std::string logs{};
  bool running = true;
  bool restarts = false;  // The container comes back with its daemon.
};

inline const std::string& service_of(const ContainerSpec& container) {
  return container.service.empty() ? container.name : container.service;
}

struct Spec {
  std::shared_ptr<const GuestSpec> guest;
  std::vector<ContainerSpec> containers{{.name = "box"}};
  std::vector<std::string> missing_images{};  // Globs.
};

std::vector<Shape> world_keys();
Spec read_spec(const WorldSettings& settings);

}  // namespace misfire::docker
