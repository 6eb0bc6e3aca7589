#include "fakes/guest/kernel/storage.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::guest {
namespace {

constexpr std::size_t small_host_file = std::size_t{1} << 20;

FileType type_on_host(const struct stat& status) {
  return S_ISDIR(status.st_mode)   ? FileType::folder
         : S_ISLNK(status.st_mode) ? FileType::link
                                   : FileType::regular;
}

HostFile::Version version_on_host(const struct stat& status) {
  if (S_ISDIR(status.st_mode)) return {S_IFDIR, 0, 0, 0};
  return {status.st_mode, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

void take_from_host(Node& node, const HostFiles::File& file) {
  const auto& status = file.status;
  auto& host = *node.host;
  const bool changed = host.version != version_on_host(status);
  host.version = version_on_host(status);
  host.is_private = file.real != host.path;
  if (changed) {
    node.status.mode = status.st_mode & 07777;
    node.status.uid = host.is_of_the_image ? 0 : static_cast<int>(status.st_uid);
    node.status.gid = host.is_of_the_image ? 0 : static_cast<int>(status.st_gid);
    host.found = node.status;
    // A socket, a pipe or a device is never opened, and shows as an empty file.
    host.size = S_ISREG(status.st_mode) ? status.st_size : 0;
    host.written = false;
  }
  // A change within one tick of the file system's clock leaves the version as it was.
  if (changed || host.size <= small_host_file) host.loaded = !node.is(FileType::regular);
  std::error_code gone;
  if (node.is(FileType::link)) node.bytes = std::filesystem::read_symlink(file.real, gone);
}

}  // namespace

std::shared_ptr<Storage> Storage::empty(const std::string& name) {
  const FileStatus status{.type = FileType::folder,
                          .mode = 0755,
                          .inode = stable_hash(name) >> 1,
                          .modified = run_epoch};
  // With no slash in front, its paths cannot be taken for a guest's own.
  return std::make_shared<Storage>(
      Storage{std::make_shared<Node>(Node{.status = status, .paths = {':' + name}})});
}

std::shared_ptr<Storage> Storage::of_host() {
  auto storage = empty("");
  storage->root->host = std::make_shared<HostFile>(HostFile{.path = "/", .loaded = true});
  return storage;
}

NodePtr FileTree::mount(std::string_view path, const std::shared_ptr<Storage>& storage,
                        std::string_view source, bool read_only) {
  auto node = storage->root;
  for (const auto name : split(source, '/')) {
    if (name.empty()) continue;
    if (!node->is(FileType::folder)) return nullptr;
    auto below = child(node, name);
    node = below ? below : add({node, std::string(name), {}, {}}, FileType::folder, 0755, {});
  }
  if (!assume_folder(normal_path(path, ".."), {})) return nullptr;
  const auto place = locate(path, {}, Follow::yes);
  if (!place || !place->folder) return nullptr;
  auto covered = place->node ? place->node : add(*place, node->status.type, 0755, disk_.owner);
  if (covered->is(FileType::folder) != node->is(FileType::folder)) return nullptr;
  mounts_.insert_or_assign(place->path, Mount{storage, node, read_only});
  storage->users.push_back(this);
  return covered;
}

void FileTree::move_content(const NodePtr& from, const NodePtr& to) {
  to->status.mode = from->status.mode;
  to->status.uid = from->status.uid;
  to->status.gid = from->status.gid;
  for (const auto& [name, node] : std::map(from->children)) {
    unlink({from, name, node, {}});
    attach({to, name, {}, {}}, node);
  }
}

void FileTree::empty_mount(std::string_view path) {
  const auto place = locate(path, {}, Follow::yes);
  if (!place || !mounts_.contains(place->path)) return;
  for (const auto& [name, node] : std::map(place->node->children)) {
    if (!holds_a_mount(path_in(place->path, name))) unlink({place->node, name, node, {}});
  }
}

void FileTree::unmount_all() {
  for (const auto& [path, mount] : std::exchange(mounts_, {})) {
    std::erase(mount.storage->users, this);
  }
}

bool FileTree::holds_a_mount(const std::string& path) const {
  const auto below = mounts_.lower_bound(path + '/');
  return mounts_.contains(path) || (below != mounts_.end() && below->first.starts_with(path + '/'));
}

std::optional<std::string> FileTree::shown_path(const std::string& stored) const {
  if (stored.starts_with('/')) return stored;
  for (const auto& [path, mount] : mounts_) {
    for (const auto& top : mount.node->paths) {
      if (stored == top || stored.starts_with(top + '/')) return path + stored.substr(top.size());
    }
  }
  return std::nullopt;
}

HostFiles& FileTree::files_of(const HostFile& file) {
  return file.is_of_the_image ? world_.machine_files() : world_.host_files();
}

void FileTree::add_real_image(const RealImage& image) {
  if (image.is_the_machines())
    record_assumption(Assumption::Kind::image_is_the_machines, disk_.image);
  for (const auto& [path, source] : image.shares) {
    const auto file = world_.machine_files().find(source);
    const auto place = locate(path, {}, Follow::no);
    if (!file || !place) continue;
    const auto node = path == "/" ? root_ : add(*place, type_on_host(file->status), 0, {});
    node->host = std::make_shared<HostFile>(HostFile{.path = source, .is_of_the_image = true});
    take_from_host(*node, *file);
  }
  for (const char* path : {"/dev/shm", "/tmp"}) {
    if (locate(path, {}, Follow::no)->node) continue;
    if (const auto folder = assume_folder(path, {})) folder->status.mode = 01777;
  }
}

// With no network, a name that is not in these files would cost a failed query.
void FileTree::name_host(const RealImage& image) {
  const auto& name = disk_.host_name;
  std::map<std::string, std::string> files{
      {"/etc/hostname", name + '\n'},
      {"/etc/hosts", "127.0.0.1\tlocalhost\n::1\tlocalhost\n127.0.1.1\t" + name + '\n'}};
  if (image.is_the_machines()) files["/etc/nsswitch.conf"] = "hosts: files dns\n";
  if (!assume_folder("/etc", {})) return;
  for (auto& [path, content] : files) {
    const auto node = add(*locate(path, {}, Follow::no), FileType::regular, 0644, {});
    node->bytes = std::move(content);
    node->from_image = true;
  }
}

void FileTree::look_at_host(const NodePtr& folder, std::string_view name) {
  auto& entries = folder->host->entries;
  const auto path = path_in(folder->host->path, name);
  const auto found = folder->children.find(name);
  auto node = found == folder->children.end() ? nullptr : found->second;
  const auto file = files_of(*folder->host).find(path);
  if (!file) {
    if (entries.erase(std::string(name)) > 0 && node) folder->children.erase(found);
    return;
  }
  const auto& status = file->status;
  const auto version = version_on_host(status);
  const bool changed = std::exchange(entries[std::string(name)], version) != version;
  if (changed && (!node || !node->is(type_on_host(status)))) {
    node = add({folder, std::string(name), {}, {}}, type_on_host(status), 0, {});
  }
  if (changed && !node->host) node->host = std::make_shared<HostFile>();
  if (changed) {
    node->host->path = path;
    node->host->is_of_the_image = folder->host->is_of_the_image;
  }
  if (node && node->host && node->host->path == path) take_from_host(*node, *file);
}

void FileTree::look_at_host(const NodePtr& node) {
  const auto& path = node->host->path;
  if (!node->is(FileType::folder)) {
    const auto file = files_of(*node->host).find(path);
    if (file && node->is(type_on_host(file->status))) take_from_host(*node, *file);
    return;
  }
  std::set<std::string> names;
  for (const auto& entry : node->host->entries) names.insert(entry.first);
  for (auto& name : files_of(*node->host).list(path)) names.insert(std::move(name));
  steps_ += names.size() / 16;
  for (const auto& name : names) look_at_host(node, name);
}

void FileTree::load_from_host(Node& node) {
  auto& host = *node.host;
  host.loaded = true;
  node.bytes.clear();
  const auto file = files_of(host).find(host.path);
  if (!file || host.size == 0 || !has_room_for(host.size)) return;
  try {
    node.bytes = read_file(file->real, file_size_limit);
    count_memory(node);
    if (host.size > small_host_file) world_.record().count_data(host.size);
  } catch (const InputError& error) {
    world_.record().mark_inconclusive("not_modelled",
                                      std::string("in a bind mount, ") + error.what());
  }
}

}  // namespace misfire::guest
