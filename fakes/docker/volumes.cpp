#include "fakes/docker/volumes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fakes/docker/names.hpp"
#include "fakes/guest/kernel/kernel.hpp"
#include "fakes/guest/kernel/storage.hpp"

namespace misfire::docker {
namespace {

void check_volume_name(const std::string& name) {
  if (is_plain_name(name)) return;
  throw HttpError(
      400, fmt::format("create {0}: \"{0}\" includes invalid characters for a local volume name, "
                       "only \"[a-zA-Z0-9][a-zA-Z0-9_.-]\" are allowed. If you intended to pass a "
                       "host directory, use absolute path",
                       name));
}

}  // namespace

Volumes::Volumes(WorldView& world, Events& events, std::string_view provider)
    : world_(world), events_(events), provider_(provider), random_(world.seed(), "volumes") {}

const Volume& Volumes::get(std::string_view name) const {
  const auto found = volumes_.find(name);
  if (found == volumes_.end()) throw HttpError(404, fmt::format("get {}: no such volume", name));
  return found->second;
}

Volume& Volumes::create(std::string name, Labels labels) {
  if (name.empty()) {
    name = world_.record().issue(random_.text(64));
    labels.emplace(anonymous_label, "");
  }
  if (const auto found = volumes_.find(name); found != volumes_.end()) return found->second;
  check_volume_name(name);
  events_.add("volume", "create", name, {{"driver", "local"}});
  Volume volume{name, std::move(labels), world_.now(),
                world_.record().created(provider_, "volume", name), guest::Storage::empty(name)};
  return volumes_.emplace(std::move(name), std::move(volume)).first->second;
}

void Volumes::remove(const std::string& name) {
  const auto& volume = get(name);
  if (!volume.users.empty()) {
    throw HttpError(409, fmt::format("remove {}: volume is in use - [{}]", name,
                                     fmt::join(volume.users, ", ")));
  }
  world_.record().removed(volume.resource);
  events_.add("volume", "destroy", name, {{"driver", "local"}});
  volumes_.erase(name);
}

void Volumes::prepare(std::vector<MountPoint>& mounts) {
  for (const auto& mount : mounts) {
    if (mount.needs_source &&
        !world_.host_files().find(world_.host_files().follow_links(mount.source))) {
      throw HttpError(400,
                      "invalid mount config for type \"bind\": bind source path does not exist: " +
                          mount.source);
    }
    if (mount.type == MountPoint::Type::volume && !mount.source.empty())
      check_volume_name(mount.source);
  }
  // An outer one must be there before one inside it.
  std::ranges::sort(mounts, {}, &MountPoint::target);
  for (auto& mount : mounts) {
    if (mount.type != MountPoint::Type::volume) continue;
    mount.anonymous = mount.anonymous || mount.source.empty();
    mount.source = create(mount.source, mount.labels).name;
  }
}

std::optional<std::string> Volumes::mount(const std::string& container, const Guest& guest,
                                          const ContainerConfig& config) {
  auto& tree = guest.kernel().tree();
  std::optional<std::string> misfit;
  for (const auto& mount : config.mounts) {
    std::shared_ptr<guest::Storage> storage;
    std::string source;
    if (mount.type == MountPoint::Type::bind) {
      if (!host_) host_ = guest::Storage::of_host();
      storage = host_;
      // The daemon follows the links in the source. Those below it are for the guest to follow.
      source = absolute_path(world_.host_files().follow_links(mount.source));
    } else if (mount.type == MountPoint::Type::tmpfs) {
      storage = guest::Storage::empty(':' + random_.text(16));
      storage->root->status.mode = 01777;
    } else {
      auto& volume = volumes_.at(mount.source);
      volume.users.insert(container);
      storage = volume.storage;
    }
    const auto covered = tree.mount(mount.target, storage, source, mount.read_only);
    if (!covered) {
      misfit = mount.target;
    } else if (mount.type == MountPoint::Type::volume && mount.copies &&
               covered->paths[0].starts_with('/') && storage->root->children.empty()) {
      tree.move_content(covered, storage->root);
    }
  }
  if (config.read_only) tree.make_read_only();
  return misfit;
}

void Volumes::note_start(const std::string& container, const ContainerConfig& config) {
  for (const auto& mount : config.mounts) {
    if (mount.type != MountPoint::Type::volume) continue;
    events_.add("volume", "mount", mount.source,
                {{"container", container},
                 {"destination", mount.target},
                 {"driver", "local"},
                 {"propagation", ""},
                 {"read/write", mount.read_only ? "false" : "true"}});
  }
}

void Volumes::note_stop(const std::string& container, const Guest& guest,
                        const ContainerConfig& config) {
  for (const auto& mount : config.mounts) {
    if (mount.type == MountPoint::Type::volume) {
      events_.add("volume", "unmount", mount.source,
                  {{"container", container}, {"driver", "local"}});
    } else if (mount.type == MountPoint::Type::tmpfs) {
      guest.kernel().tree().empty_mount(mount.target);
    }
  }
}

void Volumes::release(const std::string& container, const ContainerConfig& config,
                      bool with_anonymous) {
  for (const auto& mount : config.mounts) {
    const auto found = volumes_.find(mount.source);
    if (mount.type != MountPoint::Type::volume || found == volumes_.end()) continue;
    found->second.users.erase(container);
    if (with_anonymous && mount.anonymous && found->second.users.empty()) remove(mount.source);
  }
}

}  // namespace misfire::docker
