#include "fakes/guest/kernel/file_tree.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/guest/kernel/programs.hpp"
#include "fakes/guest/kernel/storage.hpp"
#include "fakes/guest/rules/script.hpp"
#include "harness/base/strings.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::guest {
namespace {

constexpr std::size_t longest_path = 4095;
constexpr std::size_t longest_name = 255;
constexpr int most_links_followed = 40;
constexpr std::size_t folder_size = 4096;

std::string_view take_name(std::string_view& path) {
  path.remove_prefix(std::min(path.size(), path.find_first_not_of('/')));
  const auto name = path.substr(0, path.find('/'));
  path.remove_prefix(name.size());
  return name;
}

void move_paths(Node& node, const std::string& path, bool arrives) {
  if (arrives) {
    node.paths.push_back(path);
  } else {
    std::erase(node.paths, path);
  }
  for (const auto& [name, child] : node.children) move_paths(*child, path_in(path, name), arrives);
}

}  // namespace

bool fits_image(const std::string& glob, const std::string& image) {
  return glob_matches(glob, image) || glob_matches(glob + ":*", image) ||
         glob_matches(glob, image + ":latest");
}

std::string path_in(std::string_view folder, std::string_view name) {
  return std::string(folder == "/" ? "" : folder).append("/").append(name);
}

std::string normal_path(std::string_view folder, std::string_view path) {
  std::string normal(path.starts_with('/') || folder == "/" ? "" : folder);
  for (auto name = take_name(path); !name.empty(); name = take_name(path)) {
    if (name == "..") {
      normal.erase(std::min(normal.size(), normal.rfind('/')));
    } else if (name != ".") {
      normal.append("/").append(name);
    }
  }
  return normal.empty() ? "/" : normal;
}

bool Node::allows(const User& user, Access access) const {
  if (user.uid == 0 || user.overrides_permissions) {
    return access != Access::execute || is(FileType::folder) || (status.mode & 0111) != 0;
  }
  const int shift = user.uid == status.uid ? 6 : user.gid == status.gid ? 3 : 0;
  return (status.mode >> shift & static_cast<unsigned>(access)) != 0;
}

FileTree::FileTree(WorldView& world, GuestId guest, Disk disk)
    : world_(world), guest_(guest), disk_(std::move(disk)) {}

Time FileTree::now() const {
  return run_epoch + world_.now();
}

bool FileTree::is_pristine() const {
  const auto is_empty = [](const FileSpecs* files) { return files == nullptr || files->empty(); };
  return disk_.real_images == nullptr && !changed_ && mounts_.empty() && is_empty(disk_.files) &&
         is_empty(disk_.own_files);
}

bool FileTree::is_of_image(const std::string& glob) const {
  const auto fits = std::bind_front(fits_image, std::cref(glob));
  return fits(disk_.image) || std::ranges::any_of(other_images_, fits);
}

const RealImage* FileTree::real_image() const {
  if (disk_.real_images == nullptr) return nullptr;
  // The last fits any.
  return &*std::ranges::find_if(*disk_.real_images,
                                [&](const RealImage& image) { return is_of_image(image.glob); });
}

const NodePtr& FileTree::root() {
  if (root_) return root_;
  root_ = std::make_shared<Node>(
      Node{.status = {.type = FileType::folder, .mode = 0755, .inode = 1, .modified = run_epoch},
           .paths = {"/"}});
  const auto* image = real_image();
  if (base_) {
    restore_base();
  } else if (image == nullptr || image->is_the_machines()) {
    add_image_files();
  }
  if (image != nullptr) {
    programs_ = std::make_shared<Node>();
    if (!base_) add_real_image(*image);
    name_host(*image);
  }
  for (const auto* layer : {base_ ? nullptr : disk_.files, disk_.own_files}) {
    if (layer == nullptr) continue;
    for (const auto& [path, spec] : *layer) add_scenario_file(normal_path("/", path), spec);
  }
  return root_;
}

void FileTree::add_image_files() {
  const User root;
  const auto folder = [&](const NodePtr& parent, const char* name, unsigned mode = 0755) {
    return add({parent, name, {}, path_in(parent->paths[0], name)}, FileType::folder, mode, root);
  };
  const auto file = [&](const NodePtr& parent, const char* name, FileType type, std::string bytes) {
    const unsigned mode = type == FileType::regular ? 0644 : type == FileType::link ? 0777 : 0666;
    const auto node = add({parent, name, {}, path_in(parent->paths[0], name)}, type, mode, root);
    node->bytes = std::move(bytes);
    node->from_image = true;
  };
  for (const auto* name : {"mnt", "opt", "proc", "run", "srv"}) folder(root_, name);
  folder(root_, "root", 0700);
  folder(root_, "tmp", 01777);
  const auto home = folder(folder(root_, "home"), "user");
  home->status.uid = home->status.gid = assume_user("user").uid;
  const auto usr = folder(root_, "usr");
  programs_ = folder(usr, "bin");
  for (const auto* name : {"lib", "sbin", "share"}) folder(usr, name);
  folder(folder(usr, "local"), "bin");
  for (const auto* name : {"bin", "lib", "sbin"}) {
    file(root_, name, FileType::link, path_in("usr", name));
  }
  const auto var = folder(root_, "var");
  for (const auto* name : {"lib", "log"}) folder(var, name);
  for (const auto* name : {"lock", "tmp"}) folder(var, name, 01777);
  file(var, "run", FileType::link, "/run");
  const auto dev = folder(root_, "dev");
  folder(dev, "shm", 01777);
  for (const auto* name :
       {"full", "null", "random", "stderr", "stdin", "stdout", "tty", "urandom", "zero"}) {
    file(dev, name, FileType::device, name);
  }
  const auto etc = folder(root_, "etc");
  file(etc, "hostname", FileType::regular, disk_.host_name + '\n');
  file(etc, "group", FileType::regular, "root:x:0:\nuser:x:1000:\nnobody:x:65534:\n");
  file(etc, "passwd", FileType::regular,
       "root:x:0:0:root:/root:/bin/bash\nuser:x:1000:1000::/home/user:/bin/bash\n"
       "nobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin\n");
}

void FileTree::add_scenario_file(const std::string& path, const FileSpec& spec) {
  const auto slash = path.rfind('/');
  const auto folder = assume_folder(path.substr(0, slash), disk_.owner);
  const auto name = path.substr(slash + 1);
  if (!folder || name.empty()) return;
  const bool script = !spec.pieces.empty() && spec.pieces[0].starts_with("#!");
  const auto node = add({folder, name, {}, path_in(folder->paths[0], name)}, FileType::regular,
                        script ? 0755 : 0644, disk_.owner);
  node->growing = &spec;
  node->grows = spec.takes > Duration::zero();
  if (node->grows) {
    growing_.push_back(node);
  } else {
    catch_up(*node);
  }
}

NodePtr FileTree::child(const NodePtr& folder, std::string_view name) {
  if (folder == programs_ && find_program(name) != nullptr) assume_program(name);
  if (folder->host) look_at_host(folder, name);
  const auto found = folder->children.find(name);
  return found == folder->children.end() ? nullptr : found->second;
}

Result<Place> FileTree::locate(std::string_view path, const Caller& caller, Follow follow) {
  if (path.empty()) return Failure{ENOENT};
  if (path.size() > longest_path) return Failure{ENAMETOOLONG};
  std::string spelling = path.starts_with('/') ? std::string(path) : path_in(caller.folder, path);
  steps_ += 1 + spelling.size() / 64;
  std::string_view rest = spelling;
  std::vector<Place> folders{{{}, {}, root(), "/", nullptr, read_only_}};
  const auto found = [&](Place place) {
    if (place.node && place.node->host) look_at_host(place.node);
    return place;
  };
  int links = 0;
  for (auto name = take_name(rest); !name.empty(); name = take_name(rest)) {
    const auto& above = folders.back();
    if (!above.node->allows(caller.user, Access::execute)) return Failure{EACCES};
    if (name == ".." && folders.size() > 1) folders.pop_back();
    if (name == "." || name == "..") continue;
    if (name.size() > longest_name || above.path.size() + name.size() > longest_path) {
      return Failure{ENAMETOOLONG};
    }
    Place place{above.node,  std::string(name), child(above.node, name), path_in(above.path, name),
                above.mount, above.read_only};
    if (place.path == "/dev") place.read_only = false;
    if (const auto mount = mounts_.find(place.path); mount != mounts_.end()) {
      // Another guest may have removed what is mounted.
      if (mount->second.node->paths.empty()) return Failure{ENOENT};
      place.mount = &mount->second;
      place.node = place.mount->node;
      place.read_only = place.mount->read_only;
    }
    const auto& node = place.node;
    if (node && node->is(FileType::link) && (!rest.empty() || follow == Follow::yes)) {
      if (++links > most_links_followed) return Failure{ELOOP};
      if (node->bytes.starts_with('/')) folders.resize(1);
      rest = spelling = node->bytes + std::string(rest);
      continue;
    }
    if (node && !rest.empty() && !node->is(FileType::folder)) return Failure{ENOTDIR};
    if (rest.find_first_not_of('/') == std::string_view::npos) return found(std::move(place));
    if (!node) return Failure{ENOENT};
    folders.push_back(std::move(place));
  }
  folders.back().folder = nullptr;
  folders.back().name.clear();
  return found(std::move(folders.back()));
}

NodePtr FileTree::add(const Place& place, FileType type, unsigned mode, const User& owner) {
  auto node = std::make_shared<Node>();
  node->status = {.type = type,
                  .mode = mode & 07777,
                  .uid = owner.uid,
                  .gid = owner.gid,
                  .inode = ++(place.folder->paths[0][0] == '/' ? last_inode_ : last_shared_inode_),
                  .modified = run_epoch};
  attach(place, node);
  return node;
}

void FileTree::attach(const Place& place, const NodePtr& node) {
  place.folder->children[place.name] = node;
  move_paths(*node, path_in(place.folder->paths[0], place.name), true);
  count_memory(*node);
}

void FileTree::unlink(const Place& place) {
  move_paths(*place.node, path_in(place.folder->paths[0], place.name), false);
  place.folder->children.erase(place.name);
}

void FileTree::detach(const Place& place) {
  unlink(place);
  place.folder->status.modified = now();
  removed_.insert(place.path);
}

NodePtr FileTree::assume_folder(std::string_view path, const User& owner) {
  const Caller caller;
  auto folder = root();
  std::string reached = "/";
  for (auto name = take_name(path); !name.empty(); name = take_name(path)) {
    const auto place = locate(path_in(reached, name), caller, Follow::yes);
    if (!place) return nullptr;
    reached = place->path;
    folder = place->node ? place->node : add(*place, FileType::folder, 0755, owner);
    if (!folder->is(FileType::folder)) return nullptr;
  }
  return folder;
}

bool FileTree::assume_program(std::string_view name) {
  root();
  if (programs_->children.contains(name)) return true;
  auto path = path_in("/usr/bin", name);
  if (was_removed(path)) return false;
  add({programs_, std::string(name), {}, std::move(path)}, FileType::regular, 0755, {})
      ->from_image = true;
  return true;
}

void FileTree::assume_missing(const std::string& path) {
  if (!was_removed(path)) record_assumption(Assumption::Kind::file_is_missing, path);
}

void FileTree::record_assumption(Assumption::Kind kind, const std::string& path) {
  world_.memory().keep(path.size());
  world_.record().assumed({kind, path});
}

bool FileTree::was_removed(std::string_view path) const {
  for (; !path.empty(); path = path.substr(0, path.rfind('/'))) {
    if (removed_.contains(path)) return true;
  }
  return false;
}

void FileTree::catch_up(Node& node) {
  if (node.host && node.host->is_unread()) load_from_host(node);
  if (node.growing == nullptr) return;
  const auto& [pieces, takes] = *node.growing;
  for (; node.pieces_added < pieces.size(); ++node.pieces_added) {
    const auto due = piece_time(node.pieces_added, pieces.size(), takes);
    if (due > world_.elapsed()) {
      saw_changing_ = true;
      return;
    }
    // A script is no data.
    if (!world_.conditions().no_data || pieces[0].starts_with("#!"))
      node.bytes += pieces[node.pieces_added];
    count_memory(node);
    if (due > Duration::zero()) node.status.modified = now() - world_.elapsed() + due;
  }
  node.growing = nullptr;
}

Deadline FileTree::next_growth() {
  Deadline next;
  for (const auto& node : growing_) {
    catch_up(*node);
    if (node->growing == nullptr) continue;
    const auto due =
        now() - world_.elapsed() +
        piece_time(node->pieces_added, node->growing->pieces.size(), node->growing->takes);
    next = std::min(due, next.value_or(due));
  }
  return next;
}

FileStatus FileTree::status_of(Node& node) {
  const bool unread = node.host && node.host->is_unread();
  if (!unread) catch_up(node);
  auto status = node.status;
  status.is_final = node.growing == nullptr;
  status.links = node.paths.size();
  if (node.is(FileType::folder)) {
    status.size = folder_size;
    status.links = 2 + std::ranges::count_if(node.children, [](const auto& entry) {
                     return entry.second->is(FileType::folder);
                   });
    steps_ += node.children.size() / 64;
  } else if (!node.is(FileType::device)) {
    status.size = unread ? node.host->size : node.bytes.size();
  }
  return status;
}

bool FileTree::has_room_for(std::size_t size) {
  if (world_.memory().is_over()) {
    world_.record().mark_inconclusive("over_limit", world_.limit_passed());
    return false;
  }
  if (size <= file_size_limit && !world_.record().has_too_much_data()) return true;
  world_.record().mark_inconclusive(
      "over_limit",
      fmt::format("a guest's files passed misfire's limit of {} MiB for one, or {} MiB for all",
                  file_size_limit >> 20, run_data_limit >> 20));
  return false;
}

void FileTree::count_memory(const Node& node) {
  const auto paths = node.paths.empty() ? 0 : node.paths.size() * node.paths.back().size();
  ++node.revision;
  node.held = Holding(world_.memory(), sizeof node + node.bytes.size() + paths);
}

Random& FileTree::random() {
  if (!random_) {
    random_.emplace(world_.seed(), fmt::format("guest {}", static_cast<std::size_t>(guest_)));
  }
  return *random_;
}

void FileTree::record(const Node& node, FileChange::Kind kind, std::string_view bytes,
                      const Caller& caller, std::uint64_t writer) {
  if (node.host) node.host->written = true;
  count_memory(node);
  for (const auto& stored : node.paths) {
    // The history gets a copy for each hard link.
    if (&stored != &node.paths[0] && !has_room_for(0)) return;
    if (const auto path = shown_path(stored)) record_at(*path, kind, bytes, caller, writer);
  }
}

void FileTree::wake_own_watchers() {
  watchers_.wake_all();
  if (const auto action = std::exchange(on_activity_, nullptr)) action();
}

void FileTree::wake_watchers() {
  wake_own_watchers();
  for (const auto& [path, mount] : mounts_) {
    for (auto* other : mount.storage->users) other->wake_own_watchers();
  }
}

void FileTree::record_at(const std::string& path, FileChange::Kind kind, std::string_view bytes,
                         const Caller& caller, std::uint64_t writer) {
  changed_ = true;
  steps_ += 1 + bytes.size() / bytes_per_step;
  ++changes_;
  for (const auto& entry : mounts_) {
    for (auto* other : entry.second.storage->users) ++other->changes_;
  }
  wake_watchers();
  if (!caller.is_recorded) return;
  const bool continues = unrecorded_ && writer != 0 && writer == last_writer_ &&
                         kind != FileChange::Kind::replaced && unrecorded_->path == path &&
                         unrecorded_->execution == caller.execution;
  if (continues) {
    unrecorded_->bytes += bytes;
    return;
  }
  flush();
  unrecorded_ = {{}, guest_, path, kind, std::string(bytes), caller.execution};
  last_writer_ = writer;
  if (!merging_) flush();
}

void FileTree::record_arrival(Node& node, const std::string& path, const Caller& caller) {
  using Kind = FileChange::Kind;
  catch_up(node);
  const auto kind = node.is(FileType::folder) ? Kind::folder
                    : node.is(FileType::link) ? Kind::link
                                              : Kind::replaced;
  if (!has_room_for(node.bytes.size())) return;
  record_at(path, kind, node.bytes, caller);
  for (const auto& [name, below] : node.children) {
    record_arrival(*below, path_in(path, name), caller);
  }
}

void FileTree::record_removal(const Node& node, const std::string& path, const Caller& caller) {
  for (const auto& [name, below] : node.children) {
    record_removal(*below, path_in(path, name), caller);
  }
  record_at(path, FileChange::Kind::removed, {}, caller);
}

void FileTree::announce(FileEvent event, const std::string& path) {
  std::erase_if(listeners_, [](const auto& listener) { return listener.expired(); });
  for (const auto& listener : listeners_) listener.lock()->hear(event, path);
}

bool FileTree::set_merging(bool merging) {
  flush();
  return std::exchange(merging_, merging);
}

void FileTree::flush() {
  if (!unrecorded_) return;
  // The recorder counts only what a client's command changes.
  if (!unrecorded_->execution)
    world_.memory().keep(sizeof(FileChange) + unrecorded_->path.size() + unrecorded_->bytes.size());
  world_.record().file_changed(std::move(*unrecorded_));
  unrecorded_.reset();
}

}  // namespace misfire::guest
