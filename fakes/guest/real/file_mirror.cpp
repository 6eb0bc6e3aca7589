#include "fakes/guest/real/file_mirror.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>

#include "fakes/guest/kernel/storage.hpp"
#include "harness/base/strings.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::guest {
namespace {

using JailChange = JailWatcher::Change;

mode_t type_bits(FileType type) {
  return type == FileType::folder ? S_IFDIR : type == FileType::link ? S_IFLNK : S_IFREG;
}

bool is_the_jails_own(const std::string& path) {
  return path == "/proc" || (path.starts_with("/dev/") && !path.starts_with("/dev/shm"));
}

std::size_t hash_of(std::string_view bytes) {
  return std::hash<std::string_view>()(bytes);
}

}  // namespace

JailSpec jail_spec_for(FileTree& tree) {
  JailSpec spec{.host_name = tree.disk().host_name,
                .read_only = {{"/", tree.is_read_only()}, {"/dev", false}}};
  const auto is_a_folder = [](const std::string& path) {
    std::error_code none;
    return is_directory(std::filesystem::symlink_status(path, none));
  };
  for (const auto& [path, source] : tree.real_image()->shares) {
    if (is_a_folder(source)) spec.shares[path] = {source};
  }
  for (const auto& [path, mount] : tree.mounts()) {
    spec.read_only[path] = mount.read_only;
    if (!mount.node->is(FileType::folder)) continue;
    // What the mount covers is not there.
    std::erase_if(spec.shares, [inside = path + '/'](const auto& share) {
      return share.first.starts_with(inside);
    });
    const auto& host = mount.node->host;
    spec.shares[path] = {host && is_a_folder(host->path) ? host->path : "", /*is_the_users=*/true};
  }
  return spec;
}

void FileMirror::push() {
  ++walk_;
  first_names_.clear();
  push_clients_changes();
  push_below(tree_.root(), "/", shares_.contains("/") ? shares_["/"].source : "");
  std::erase_if(copies_, [&](const auto& copy) {
    if (copy.second.walk != walk_) jail_.remove(copy.first);
    return copy.second.walk != walk_;
  });
}

// An overlay shows the machine's files, but the client's changes are in its private view. Looking
// one up brings it into the tree.
void FileMirror::push_clients_changes() {
  std::optional<std::vector<std::string>> changed;
  for (const auto& [path, mount] : tree_.mounts()) {
    if (!mount.node->host) continue;
    if (!changed) changed = world_.host_files().changed_paths();
    std::ignore = tree_.locate(path, {}, Follow::no);
    const auto source = path_in(mount.node->host->path, "");
    for (const auto& on_host : *changed) {
      if (!on_host.starts_with(source)) continue;
      const auto place = tree_.locate(path_in(path, on_host.substr(source.size())), {}, Follow::no);
      if (place && !place->node) jail_.remove(place->path);
    }
  }
}

void FileMirror::push_below(const NodePtr& node, const std::string& path,
                            const std::string& shared) {
  if (is_the_jails_own(path)) return;
  const bool shows = node->host && node->host->path == shared && node->host->is_as_found(*node);
  if (!shows || copies_.contains(path)) push_one(*node, path);
  if (!node->is(FileType::folder)) return;
  if (node->host && !shows) std::ignore = tree_.locate(path, {}, Follow::no);
  for (const auto& [name, own] : std::map(node->children)) {
    const auto below = path_in(path, name);
    const auto mount = tree_.mounts().find(below);
    const auto share = shares_.find(below);
    push_below(mount == tree_.mounts().end() ? own : mount->second.node, below,
               share != shares_.end() ? share->second.source
               : shared.empty()       ? ""
                                      : path_in(shared, name));
  }
  if (!node->host) return;
  for (const auto& [name, version] : node->host->entries) {
    if (!node->children.contains(name)) jail_.remove(path_in(path, name));
  }
}

void FileMirror::push_one(Node& node, const std::string& path) {
  tree_.catch_up(node);
  const auto [found, is_new] = copies_.try_emplace(path);
  auto& copy = found->second;
  const auto& status = node.status;
  const bool is_another = is_new || copy.status.inode != status.inode;
  const auto content =
      is_another || copy.revision != node.revision ? hash_of(node.bytes) : copy.content;
  const auto attributes = [](const FileStatus& of) {
    // A folder's time changes with its entries, in the jail too.
    return std::tuple(of.mode, of.uid, of.gid, of.type == FileType::folder ? Time{} : of.modified);
  };
  const bool has_other_content = is_another || content != copy.content;
  const auto& first_name =
      node.paths.size() > 1 ? first_names_.try_emplace(&node, path).first->second : path;
  // Two mounts of one volume are two file systems.
  const auto mount_of = [&](const std::string& name) {
    return tree_.locate(name, {}, Follow::no)->mount;
  };
  if (first_name != path && mount_of(first_name) == mount_of(path)) {
    if (is_another) jail_.link(first_name, path);
  } else if (has_other_content || attributes(status) != attributes(copy.status)) {
    jail_.put(path,
              {type_bits(status.type) | status.mode, {status.uid, status.gid}, status.modified},
              has_other_content ? &node.bytes : nullptr);
  }
  copy = {status, node.revision, content, walk_};
}

FileMirror::Fingerprint FileMirror::fingerprint_of(const NodePtr& node) {
  if (!node) return 0;
  const auto& status = node->status;
  return hash_of(fmt::format("{} {} {} {}", type_bits(status.type) | status.mode, status.uid,
                             status.gid, hash_of(node->bytes)));
}

std::vector<FileMirror::Difference> FileMirror::pull(const std::string& path, JailChange how,
                                                     bool goes_on, const Caller& author) {
  // Python makes its bytecode again if it must.
  if (contains(path, "/__pycache__")) return {};
  if (const auto known = pulled_.find(path);
      known != pulled_.end() && how != JailChange::moved_here)
    return {known->second};
  auto file = jail_.status(path);
  // A socket or a named pipe is only the jail's.
  if (file && !S_ISREG(file->mode) && !S_ISDIR(file->mode) && !S_ISLNK(file->mode)) file.reset();
  std::vector<Difference> differences;
  auto place = tree_.locate(path, {}, Follow::no);
  if (file && !place) {
    differences = pull(normal_path(path, ".."), JailChange::other, false, author);
    place = tree_.locate(path, {}, Follow::no);
  }
  if (!place || (!file && !place->node)) return differences;
  if (file && place->node) tree_.catch_up(*place->node);
  auto& difference =
      pulled_.try_emplace(path, Difference{path, fingerprint_of(place->node)}).first->second;
  if (file) {
    take(path, *file,
         take_link(path, *file, author) ? tree_.locate(path, {}, Follow::no)->node : place->node,
         how, goes_on, author);
  } else {
    Files(tree_, author).remove_all(path);
    copies_.erase(place->path);
    copies_.erase(copies_.lower_bound(place->path + '/'), copies_.lower_bound(place->path + '0'));
  }
  difference.after = fingerprint_of(tree_.locate(path, {}, Follow::no)->node);
  differences.push_back(difference);
  if (file && S_ISDIR(file->mode) && how == JailChange::moved_here) {
    for (const auto& name : jail_.list(path))
      std::ranges::move(pull(path_in(path, name), how, false, author), back_inserter(differences));
  }
  return differences;
}

bool FileMirror::take_link(const std::string& path, const JailFile& file, const Caller& author) {
  if (!S_ISREG(file.mode) || file.links < 2) return false;
  auto& other = pulled_names_.try_emplace(file.inode, path).first->second;
  const auto there = jail_.status(other);
  if (!there || there->inode != file.inode) other = path;
  const Files files(tree_, author);
  if (other == path || files.probe(path, Follow::no)->inode == files.probe(other)->inode)
    return false;
  if (files.probe(path, Follow::no)) files.remove_all(path);
  files.make_hard_link(other, path);
  return true;
}

void FileMirror::take(const std::string& path, const JailFile& file, const NodePtr& old,
                      JailChange how, bool goes_on, const Caller& author) {
  const Files files(tree_, author);
  if (!tree_.has_room_for(file.size)) return;
  const auto bytes = S_ISDIR(file.mode) ? "" : jail_.read(path);
  const bool is_same_kind = old && type_bits(old->status.type) == (file.mode & S_IFMT) &&
                            (!S_ISLNK(file.mode) || old->bytes == bytes);
  if (old && !is_same_kind) files.remove_all(path);
  const auto kept = is_same_kind ? old->bytes.size() : 0;
  const bool appends = how == JailChange::opened_to_append;
  if (!S_ISREG(file.mode)) {
    if (!is_same_kind)
      S_ISDIR(file.mode) ? files.make_folder(path) : files.make_symbolic_link(bytes, path);
  } else if ((appends || goes_on) && (!is_same_kind || bytes.starts_with(old->bytes))) {
    const auto open = files.open(path, appends ? OpenMode::append : OpenMode::update);
    if (open && (*open)->seek(kept) == 0 && bytes.size() > kept)
      std::ignore = (*open)->write(std::string_view(bytes).substr(kept), author);
  } else if (how != JailChange::other || !is_same_kind || bytes != old->bytes) {
    files.write(path, bytes);
  }
  const auto place = tree_.locate(path, {}, Follow::no);
  if (!place->node) return;
  auto& status = place->node->status;
  if (std::exchange(status.mode, file.mode & ALLPERMS) != status.mode && is_same_kind)
    tree_.announce(FileEvent::attributes, place->path);
  status.uid = file.owner.uid;
  status.gid = file.owner.gid;
  status.modified = file.modified;
  copies_[place->path] = {status, place->node->revision, hash_of(bytes), walk_};
}

}  // namespace misfire::guest
