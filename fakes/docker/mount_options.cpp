// The four ways to ask for a mount: `Binds`, `Mounts`, `Tmpfs` and `Volumes`.
#include <fmt/format.h>

#include <algorithm>

#include "fakes/docker/options.hpp"
#include "harness/base/strings.hpp"

namespace misfire::docker {
namespace {

using MountType = MountPoint::Type;

std::optional<std::string> flaw_in_path(std::string_view type, const std::string& path) {
  if (path.starts_with('/') && absolute_path(path) != "/") return std::nullopt;
  return fmt::format("invalid mount config for type \"{}\": {}", type,
                     path.empty() ? "field Target must not be empty"
                     : path.starts_with('/')
                         ? "invalid specification: destination can't be '/'"
                         : "invalid mount path: '" + path + "' mount path must be absolute");
}

// [SOURCE:]TARGET[:MODE]
MountPoint read_bind(const std::string& text) {
  const auto parts = split(text, ':');
  const auto invalid = fmt::format("invalid volume specification: '{}'", text);
  if (parts.empty() || parts.size() > 3 || parts[0].empty()) throw HttpError(500, invalid);
  MountPoint mount{.source = std::string(parts.size() > 1 ? parts[0] : ""),
                   .target = std::string(parts[parts.size() > 1 ? 1 : 0]),
                   .mode = std::string(parts.size() > 2 ? parts[2] : "")};
  if (mount.source.starts_with('/')) mount.type = MountType::bind;
  for (const auto option : split(mount.mode, ',')) {
    if (is_among(option, "private rprivate shared rshared slave rslave")) {
      mount.propagation = option;
    } else if (!is_among(option, "ro rw z Z nocopy consistent cached delegated")) {
      throw HttpError(500, "invalid mode: " + mount.mode);
    }
    mount.read_only = mount.read_only || option == "ro";
    mount.copies = mount.copies && option != "nocopy";
  }
  const bool is_bind = mount.type == MountType::bind;
  if (const auto flaw = flaw_in_path(is_bind ? "bind" : "volume", mount.target))
    throw HttpError(500, invalid + ": " + *flaw);
  if (!is_bind && mount.mode.empty() && !mount.source.empty()) mount.mode = "z";
  return mount;
}

MountPoint read_mount(const Json& item) {
  const auto given = known_fields(
      item, "Mounts.",
      {"BindOptions ReadOnly Source Target Type VolumeOptions", "Consistency TmpfsOptions"});
  const auto type = field<std::string>(given, "Type");
  MountPoint mount{.source = field<std::string>(given, "Source"),
                   .target = field<std::string>(given, "Target"),
                   .read_only = field<bool>(given, "ReadOnly")};
  if (const auto flaw = flaw_in_path(type, mount.target)) throw HttpError(400, *flaw);
  if (type == "volume") {
    const auto options = known_fields_in(given, "VolumeOptions", {"DriverConfig Labels NoCopy"});
    const auto driver =
        field<std::string>(known_fields_in(options, "DriverConfig", {"Name"}), "Name");
    if (!driver.empty() && driver != "local") throw NotModelled("the volume driver " + driver);
    mount.copies = !field<bool>(options, "NoCopy");
    mount.labels = field<Labels>(options, "Labels");
    mount.mode = "z";
  } else if (type == "bind") {
    const auto options =
        known_fields_in(given, "BindOptions",
                        {"CreateMountpoint",
                         "NonRecursive Propagation ReadOnlyForceRecursive ReadOnlyNonRecursive"});
    if (!mount.source.starts_with('/')) throw HttpError(400, *flaw_in_path(type, mount.source));
    mount.type = MountType::bind;
    if (const auto asked = field<std::string>(options, "Propagation"); !asked.empty())
      mount.propagation = asked;
    mount.needs_source = !field<bool>(options, "CreateMountpoint");
  } else if (type == "tmpfs") {
    mount.type = MountType::tmpfs;
  } else if (is_among(type, "cluster image npipe")) {
    throw NotModelled("a mount of the type " + type);
  } else {
    throw HttpError(400,
                    fmt::format("invalid mount config for type \"{}\": mount type unknown", type));
  }
  return mount;
}

}  // namespace

std::vector<MountPoint> read_mounts(const Json& body, const Json& host) {
  std::vector<MountPoint> mounts;
  const auto is_taken = [&](const std::string& target) {
    return std::ranges::count(mounts, absolute_path(target), &MountPoint::target) > 0;
  };
  const auto add = [&](MountPoint mount) {
    mount.target = absolute_path(mount.target);
    if (is_taken(mount.target)) throw HttpError(400, "Duplicate mount point: " + mount.target);
    mounts.push_back(std::move(mount));
  };
  for (const auto& text : field<Words>(host, "Binds")) add(read_bind(text));
  for (const auto& item : field<Json::array_t>(host, "Mounts")) add(read_mount(item));
  for (const auto& [target, options] : field<Labels>(host, "Tmpfs")) {
    if (const auto flaw = flaw_in_path("tmpfs", target)) throw HttpError(400, *flaw);
    add({.type = MountType::tmpfs,
         .target = target,
         .read_only = is_among("ro", replace_all(options, ",", " ")),
         .listed = false});
  }
  for (const auto& entry : field<Json::object_t>(body, "Volumes")) {
    if (const auto flaw = flaw_in_path("volume", absolute_path(entry.first)))
      throw HttpError(400, *flaw);
    if (!is_taken(entry.first)) add({.target = entry.first, .gives_way = true});
  }
  return mounts;
}

}  // namespace misfire::docker
