#include "fakes/guest/kernel/file_system.hpp"

#include "fakes/guest/kernel/file_tree.hpp"

namespace misfire::guest {
namespace {

constexpr unsigned sticky_bit = 01000;

Result<Place> existing(FileTree& tree, const Caller& caller, std::string_view path, Follow follow) {
  auto place = tree.locate(path, caller, follow);
  if (place && !place->node) place = Failure{ENOENT};
  if (place.error() == ENOENT && !path.empty()) {
    tree.assume_missing(normal_path(caller.folder, path));
  }
  return place;
}

Result<Place> changeable(FileTree& tree, const Caller& caller, std::string_view path,
                         Follow follow) {
  auto place = existing(tree, caller, path, follow);
  if (place && place->read_only) return Failure{EROFS};
  return place;
}

// A free name, in a folder that the caller may write to.
Result<Place> vacant(FileTree& tree, const Caller& caller, std::string_view path,
                     Follow follow = Follow::no) {
  auto place = tree.locate(path, caller, follow);
  if (place.error() == ENOENT) tree.assume_missing(normal_path(caller.folder, path_in(path, "..")));
  if (!place) return place;
  if (place->node) return Failure{EEXIST};
  if (place->read_only) return Failure{EROFS};
  if (!place->folder->allows(caller.user, Access::write)) return Failure{EACCES};
  return place;
}

bool is_owner(const User& user, const Node& node) {
  return user.uid == 0 || user.uid == node.status.uid;
}

Errno may_detach(const FileTree& tree, const Place& place, const User& user) {
  if (!place.folder) return place.path == "/" ? EBUSY : EINVAL;
  if (place.read_only) return EROFS;
  if (tree.holds_a_mount(place.path)) return EBUSY;
  if (!place.folder->allows(user, Access::write)) return EACCES;
  const bool guarded = (place.folder->status.mode & sticky_bit) != 0;
  return guarded && !is_owner(user, *place.node) && !is_owner(user, *place.folder) ? EPERM : 0;
}

Errno remove_at(FileTree& tree, const Caller& caller, const Place& place) {
  if (const auto error = may_detach(tree, place, caller.user)) return error;
  if (!place.node->children.empty()) return ENOTEMPTY;
  tree.record_removal(*place.node, place.path, caller);
  tree.detach(place);
  tree.announce(FileEvent::removed, place.path);
  return 0;
}

NodePtr create_at(FileTree& tree, const Caller& caller, const Place& place, FileType type,
                  unsigned mode) {
  auto node = tree.add(place, type, mode, caller.user);
  node->status.modified = place.folder->status.modified = tree.now();
  tree.announce(FileEvent::created, place.path);
  return node;
}

}  // namespace

Result<FileStatus> Files::status(std::string_view path, Follow follow) const {
  const auto place = existing(tree_, caller_, path, follow);
  if (!place) return Failure{place.error()};
  return tree_.status_of(*place->node);
}

Result<FileStatus> Files::probe(std::string_view path, Follow follow) const {
  const auto place = tree_.locate(path, caller_, follow);
  if (!place || !place->node) return Failure{place ? ENOENT : place.error()};
  return tree_.status_of(*place->node);
}

Errno Files::access(std::string_view path, Access access) const {
  const auto place = existing(tree_, caller_, path, Follow::yes);
  if (!place) return place.error();
  return place->node->allows(caller_.user, access) ? 0 : EACCES;
}

Result<std::vector<std::string>> Files::list(std::string_view path) const {
  const auto place = existing(tree_, caller_, path, Follow::yes);
  if (!place) return Failure{place.error()};
  if (!place->node->is(FileType::folder)) return Failure{ENOTDIR};
  if (!place->node->allows(caller_.user, Access::read)) return Failure{EACCES};
  std::vector<std::string> names;
  for (const auto& [name, child] : place->node->children) names.push_back(name);
  return names;
}

Result<std::string> Files::read_link(std::string_view path) const {
  const auto place = existing(tree_, caller_, path, Follow::no);
  if (!place) return Failure{place.error()};
  if (!place->node->is(FileType::link)) return Failure{EINVAL};
  return place->node->bytes;
}

Result<std::string> Files::real_path(std::string_view path) const {
  const auto place = tree_.locate(path, caller_, Follow::yes);
  if (!place) return Failure{place.error()};
  return place->path;
}

std::string Files::absolute(std::string_view path) const {
  return normal_path(caller_.folder, path);
}

Result<File> Files::open(std::string_view path, OpenMode mode, unsigned permissions) const {
  if (mode != OpenMode::read) {
    const auto free =
        vacant(tree_, caller_, path, mode == OpenMode::create_new ? Follow::no : Follow::yes);
    if (free && path.ends_with('/')) return Failure{EISDIR};
    if (free) {
      auto node = create_at(tree_, caller_, *free, FileType::regular, permissions & ~caller_.umask);
      return tree_.open(std::move(node), mode, caller_, true);
    }
    if (free.error() != EEXIST || mode == OpenMode::create_new) return Failure{free.error()};
  }
  const auto place = existing(tree_, caller_, path, Follow::yes);
  if (!place) return Failure{place.error()};
  const auto& node = *place->node;
  const bool reads = mode == OpenMode::read || mode == OpenMode::update;
  const bool writes = mode != OpenMode::read;
  if (writes && node.is(FileType::folder)) return Failure{EISDIR};
  if (writes && place->read_only && !node.is(FileType::device)) return Failure{EROFS};
  if (reads && !node.allows(caller_.user, Access::read)) return Failure{EACCES};
  if (writes && !node.allows(caller_.user, Access::write)) return Failure{EACCES};
  return tree_.open(place->node, mode, caller_, false);
}

Result<std::string> Files::read(std::string_view path) const {
  const auto file = open(path, OpenMode::read);
  if (!file) return Failure{file.error()};
  if ((*file)->status().type == FileType::device) return std::string();
  return (*file)->read(SIZE_MAX, std::nullopt);
}

Errno Files::write(std::string_view path, std::string_view bytes, unsigned permissions) const {
  const bool merging = tree_.set_merging(true);
  const auto file = open(path, OpenMode::replace, permissions);
  const auto error = file ? (*file)->write(bytes, caller_).error() : file.error();
  tree_.set_merging(merging);
  return error;
}

Errno Files::resize(std::string_view path, std::size_t size) const {
  const auto place = changeable(tree_, caller_, path, Follow::yes);
  if (!place) return place.error();
  auto& node = *place->node;
  if (!node.is(FileType::regular)) return node.is(FileType::folder) ? EISDIR : EINVAL;
  if (!node.allows(caller_.user, Access::write)) return EACCES;
  if (!tree_.has_room_for(size)) return EFBIG;
  tree_.catch_up(node);
  node.bytes.resize(size);
  node.bytes.shrink_to_fit();
  node.status.modified = tree_.now();
  tree_.record(node, FileChange::Kind::replaced, node.bytes, caller_);
  tree_.announce(FileEvent::written, place->path);
  return 0;
}

Errno Files::make_folder(std::string_view path, unsigned permissions) const {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  const auto place = vacant(tree_, caller_, path);
  if (!place) return place.error();
  const auto node =
      create_at(tree_, caller_, *place, FileType::folder, permissions & ~caller_.umask);
  tree_.record_arrival(*node, place->path, caller_);
  return 0;
}

Errno Files::make_folders(std::string_view path) const {
  for (auto end = path.find('/', 1);; end = path.find('/', end + 1)) {
    const auto part = path.substr(0, end);
    const auto place = tree_.locate(part, caller_, Follow::yes);
    const bool last = end == std::string_view::npos;
    if (!place) return place.error();
    if (place->node && !place->node->is(FileType::folder)) return last ? EEXIST : ENOTDIR;
    if (const auto error = place->node ? 0 : make_folder(part); error != 0 || last) return error;
  }
}

Errno Files::make_symbolic_link(std::string_view target, std::string_view path) const {
  constexpr std::size_t longest_target = 4095;
  if (target.empty()) return ENOENT;
  if (target.size() > longest_target) return ENAMETOOLONG;
  const auto place = vacant(tree_, caller_, path);
  if (!place) return place.error();
  const auto node = create_at(tree_, caller_, *place, FileType::link, 0777);
  node->bytes = target;
  tree_.record_arrival(*node, place->path, caller_);
  return 0;
}

Errno Files::make_hard_link(std::string_view existing_path, std::string_view path) const {
  const auto source = existing(tree_, caller_, existing_path, Follow::no);
  if (!source) return source.error();
  const auto place = vacant(tree_, caller_, path);
  if (!place) return place.error();
  if (source->node->is(FileType::folder)) return EPERM;
  if (source->mount != place->mount) return EXDEV;
  tree_.attach(*place, source->node);
  tree_.announce(FileEvent::created, place->path);
  tree_.record_arrival(*source->node, place->path, caller_);
  return 0;
}

Errno Files::rename(std::string_view from, std::string_view to) const {
  const auto source = existing(tree_, caller_, from, Follow::no);
  if (!source) return source.error();
  const auto target = tree_.locate(to, caller_, Follow::no);
  if (!target) return target.error();
  if (!source->folder || !target->folder) return EBUSY;
  if (source->node == target->node) return 0;
  const bool folder = source->node->is(FileType::folder);
  if (!folder && to.ends_with('/')) return ENOTDIR;
  if (target->path.starts_with(source->path + '/')) return EINVAL;
  if (const auto error = may_detach(tree_, *source, caller_.user)) return error;
  if (target->read_only) return EROFS;
  if (!target->folder->allows(caller_.user, Access::write)) return EACCES;
  if (target->node) {
    if (const auto error = may_detach(tree_, *target, caller_.user)) return error;
    if (folder != target->node->is(FileType::folder)) return folder ? ENOTDIR : EISDIR;
    if (!target->node->children.empty()) return ENOTEMPTY;
    tree_.detach(*target);
  }
  tree_.record_removal(*source->node, source->path, caller_);
  tree_.detach(*source);
  tree_.attach(*target, source->node);
  tree_.announce(FileEvent::renamed, source->path);
  tree_.announce(FileEvent::created, target->path);
  target->folder->status.modified = tree_.now();
  tree_.record_arrival(*source->node, target->path, caller_);
  return 0;
}

Errno Files::remove_file(std::string_view path) const {
  const auto place = existing(tree_, caller_, path, Follow::no);
  if (!place) return place.error();
  return place->node->is(FileType::folder) ? EISDIR : remove_at(tree_, caller_, *place);
}

Errno Files::remove_folder(std::string_view path) const {
  const auto place = existing(tree_, caller_, path, Follow::no);
  if (!place) return place.error();
  return place->node->is(FileType::folder) ? remove_at(tree_, caller_, *place) : ENOTDIR;
}

Errno Files::remove_all(std::string_view path) const {
  const auto place = existing(tree_, caller_, path, Follow::no);
  if (!place) return place.error();
  const auto& children = place->node->children;
  if (!children.empty() && !place->node->allows(caller_.user, Access::read)) return EACCES;
  while (!children.empty()) {
    if (const auto error = remove_all(path_in(place->path, children.begin()->first))) return error;
  }
  return remove_at(tree_, caller_, *place);
}

Errno Files::set_mode(std::string_view path, unsigned mode) const {
  const auto place = changeable(tree_, caller_, path, Follow::yes);
  if (!place) return place.error();
  if (!is_owner(caller_.user, *place->node)) return EPERM;
  place->node->status.mode = mode & 07777;
  tree_.announce(FileEvent::attributes, place->path);
  return 0;
}

Errno Files::set_owner(std::string_view path, std::optional<int> uid, std::optional<int> gid,
                       Follow follow) const {
  const auto place = changeable(tree_, caller_, path, follow);
  if (!place) return place.error();
  auto& status = place->node->status;
  const auto& user = caller_.user;
  const bool gives_away = uid.value_or(user.uid) != user.uid ||
                          (gid.value_or(user.gid) != user.gid && gid != status.gid);
  if (user.uid != 0 && (status.uid != user.uid || gives_away)) return EPERM;
  status.uid = uid.value_or(status.uid);
  status.gid = gid.value_or(status.gid);
  tree_.announce(FileEvent::attributes, place->path);
  return 0;
}

Errno Files::set_modified(std::string_view path, Time time, Follow follow) const {
  const auto place = changeable(tree_, caller_, path, follow);
  if (!place) return place.error();
  auto& node = *place->node;
  if (!is_owner(caller_.user, node)) {
    if (time != tree_.now()) return EPERM;
    if (!node.allows(caller_.user, Access::write)) return EACCES;
  }
  tree_.catch_up(node);
  node.status.modified = time;
  tree_.announce(FileEvent::attributes, place->path);
  return 0;
}

Result<std::string> Files::enter(std::string_view path) const {
  if (path == "/") return std::string(path);
  auto place = tree_.locate(path, caller_, Follow::yes);
  if (place ? !place->node : place.error() == ENOENT) {
    const auto wanted = place ? place->path : absolute(path);
    if (path.empty() || tree_.was_removed(wanted)) return Failure{ENOENT};
    if (!tree_.assume_folder(wanted, caller_.user)) return Failure{ENOENT};
    tree_.record_assumption(Assumption::Kind::folder_exists, wanted);
    place = tree_.locate(wanted, caller_, Follow::yes);
  }
  if (!place) return Failure{place.error()};
  if (!place->node->is(FileType::folder)) return Failure{ENOTDIR};
  if (!place->node->allows(caller_.user, Access::execute)) return Failure{EACCES};
  return place->path;
}

}  // namespace misfire::guest
