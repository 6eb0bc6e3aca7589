// The containers that a scenario starts with, and their place in a Compose project.
#include "fakes/docker/daemon.hpp"

namespace misfire::docker {
namespace {

// Compose sees no container that lacks one of these. No file's hash can be known here.
void join_project(Labels& labels, const std::string& project) {
  labels.insert({{project_label, project},
                 {"com.docker.compose.config-hash", "unknown"},
                 {"com.docker.compose.container-number", "1"},
                 {"com.docker.compose.oneoff", "False"}});
}

ContainerConfig config_for(const ContainerSpec& seed) {
  ContainerConfig config{seed.name, seed.image, seed.command, seed.labels};
  config.labels.emplace(service_label, service_of(seed));
  if (config.labels.contains(project_label) || !seed.project.empty())
    join_project(config.labels, seed.project);
  config.restarts = seed.restarts;
  return config;
}

}  // namespace

void Daemon::add_seeds() {
  for (const auto& seed : spec_.containers) {
    const auto container =
        add(config_for(seed), &seed.files, world_.conditions().start - std::chrono::hours(1));
    container->seed = &seed;
    container->resource =
        world_.record().created(provider_, "container", seed.name, /*seeded=*/true);
    if (!world_.conditions().no_data) on_output(*container, Channel::out, seed.logs);
    if (seed.running) run_unasked(container);
  }
  events_.forget();
}

ContainerPtr Daemon::recreate(const ContainerSpec& seed) {
  auto container = add(config_for(seed), &seed.files, world_.now());
  container->resource = world_.record().created(provider_, "container", seed.name);
  return container;
}

void Daemon::offer_project(const std::string& project, const std::string& service) {
  if (project.empty()) return;
  for (const auto& container : containers_) {
    const auto* seed = container->seed;
    if (seed != nullptr && (!seed->service.empty() || seed->name == service))
      join_project(container->config.labels, project);
  }
}

}  // namespace misfire::docker
