#include "fakes/docker/spec.hpp"

#include <algorithm>

#include "fakes/guest/read_spec.hpp"

namespace misfire::docker {
namespace {

ContainerSpec read_container(const Tree& container) {
  ContainerSpec spec{container.value("name", "")};
  spec.image = container.value("image", spec.image);
  spec.service = container.value("service", spec.service);
  spec.project = container.value("project", spec.project);
  spec.command = container.value("command", spec.command);
  spec.labels = container.value("labels", spec.labels);
  spec.files = read_files(part(container, "files"));
  spec.logs = container.value("logs", spec.logs);
  spec.running = container.value("running", spec.running);
  spec.restarts = container.value("restarts", spec.restarts);
  return spec;
}

}  // namespace

std::vector<Shape> world_keys() {
  using namespace shape;
  const auto container = object({
      text().as_required("name", "the container's name"),
      text().as("image", "its image"),
      text().as("service", "its Compose service; its name by default"),
      text().as("project", "its Compose project; by default the first that a client asks about"),
      list(text(), 1).as("command", "its main command; sleep infinity by default"),
      map(text()).as("labels", "its labels"),
      files_shape(),
      text().as("logs", "what it has printed so far"),
      flag().as("running", "true by default; otherwise it was never started"),
      flag().as("restarts", "it comes back after its daemon restarts"),
  });
  return {list(container).as("containers",
                             "what Docker and each VM start with; one named box by default"),
          list(text()).as("missing_images", "globs on the images that are not there")};
}

Spec read_spec(const WorldSettings& settings) {
  const auto& world = settings.world;
  Spec spec{settings.guest};
  if (world.contains("containers")) spec.containers.clear();
  for (const auto& container : part(world, "containers")) {
    auto read = read_container(container);
    if (std::ranges::count(spec.containers, read.name, &ContainerSpec::name) > 0) {
      settings.document.fail(child_path("world.containers", spec.containers.size()) + ".name",
                             "another container has this name");
    }
    spec.containers.push_back(std::move(read));
  }
  spec.missing_images = world.value("missing_images", spec.missing_images);
  return spec;
}

}  // namespace misfire::docker
