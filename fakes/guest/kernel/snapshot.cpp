#include "fakes/guest/kernel/snapshot.hpp"

#include "fakes/guest/kernel/storage.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::guest {

void FileTree::start_from(std::shared_ptr<const Snapshot> base,
                          std::vector<std::string> other_images) {
  base_ = std::move(base);
  other_images_ = std::move(other_images);
  changed_ = base_ != nullptr;
}

Snapshot FileTree::snapshot() {
  std::vector<std::pair<std::string, NodePtr>> left{{"/", root()}};
  Snapshot saved{{}, removed_};
  while (!left.empty()) {
    const auto [path, node] = std::move(left.back());
    left.pop_back();
    catch_up(*node);
    auto& file = saved.files[path] = {
        status_of(*node), {}, node->from_image, node->growing, node->pieces_added};
    if (base_ && base_->files.contains(path)) file.bytes = base_->files.at(path).bytes;
    if (!file.bytes || *file.bytes != node->bytes) {
      const bool fits = has_room_for(node->bytes.size());
      file.bytes = std::make_shared<const std::string>(fits ? node->bytes : "");
    }
    world_.memory().keep(sizeof file + path.size() +
                         (file.bytes.use_count() == 1 ? file.bytes->size() : 0));
    const auto host = node->host && node->is(FileType::folder)
                          ? std::make_shared<HostFile>(*node->host)
                          : nullptr;
    file.host = host;
    if (node->host && !host) file.from_image = node->host->is_as_found(*node);
    for (const auto& [name, below] : node->children) {
      const bool is_unchanged = host && below->host && below->is(FileType::regular) &&
                                below->host->path == path_in(host->path, name) &&
                                below->host->is_as_found(*below);
      if (is_unchanged) {
        host->entries.erase(name);
      } else {
        left.emplace_back(path_in(path, name), below);
      }
    }
  }
  return saved;
}

void FileTree::restore_base() {
  std::map<std::string_view, NodePtr> by_path{{"", root_}};
  std::map<std::uint64_t, NodePtr> by_inode;
  for (const auto& [path, file] : base_->files) {
    const auto host = file.host ? std::make_shared<HostFile>(*file.host) : nullptr;
    if (path == "/") {
      root_->host = host;
      continue;
    }
    const auto slash = path.rfind('/');
    const Place place{
        by_path.at(std::string_view(path).substr(0, slash)), path.substr(slash + 1), {}, path};
    auto& node = by_inode[file.status.inode];
    if (node && file.status.type == FileType::regular) {
      attach(place, node);
      continue;
    }
    node = by_path[path] = add(place, file.status.type, file.status.mode, {});
    node->status.uid = file.status.uid;
    node->status.gid = file.status.gid;
    node->status.modified = file.status.modified;
    node->bytes = path == "/etc/hostname" ? disk_.host_name + '\n' : *file.bytes;
    count_memory(*node);
    node->host = host;
    node->from_image = file.from_image;
    node->growing = file.growing;
    node->grows = file.growing != nullptr;
    node->pieces_added = file.pieces_added;
    if (node->grows) growing_.push_back(node);
  }
  removed_ = base_->removed;
  programs_ = by_path["/usr/bin"];
  if (!programs_) programs_ = std::make_shared<Node>();
}

}  // namespace misfire::guest
