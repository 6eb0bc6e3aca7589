#include "fakes/docker/file_changes.hpp"

#include <tuple>

#include "fakes/docker/options.hpp"
#include "fakes/guest/kernel/kernel.hpp"
#include "fakes/guest/kernel/storage.hpp"

namespace misfire::docker {
namespace {

// A file with several names takes its room once.
class SizeCounter {
 public:
  std::int64_t count(const guest::Node& node) {
    return seen_.insert(node.status.inode).second ? std::ssize(node.bytes) : 0;
  }
  std::int64_t count_all(const guest::Node& node) {
    auto size = count(node);
    for (const auto& entry : node.children) size += count_all(*entry.second);
    return size;
  }

 private:
  std::set<std::uint64_t> seen_;
};

class TreeComparison {
 public:
  using Kind = ChangedFile::Kind;

  TreeComparison(guest::FileTree& own, guest::FileTree& image) : own_(own), image_(image) {
    compare_children("/", *own.locate("/", {}, guest::Follow::no)->node,
                     image.locate("/", {}, guest::Follow::no)->node.get());
  }

  std::vector<ChangedFile> changes;

 private:
  void compare_children(const std::string& folder, const guest::Node& now,
                        const guest::Node* before) {
    const decltype(now.children) none;
    const auto& old = before == nullptr ? none : before->children;
    if (now.host) return compare_known_children(folder, now);
    for (const auto& [name, node] : now.children) {
      const auto was = old.find(name);
      compare(guest::path_in(folder, name), *node, was == old.end() ? nullptr : was->second.get());
    }
    if (!now.is(guest::FileType::folder)) return;
    for (const auto& entry : old) {
      if (!now.children.contains(entry.first))
        changes.push_back({guest::path_in(folder, entry.first), Kind::deleted});
    }
  }

  // A folder of a real guest's image holds only the entries that something has looked at.
  void compare_known_children(const std::string& folder, const guest::Node& now) {
    for (const auto& [name, node] : now.children) {
      const auto path = guest::path_in(folder, name);
      if (node->host && node->host->is_as_found(*node) && node->children.empty() &&
          node->host->entries.empty())
        continue;
      compare(path, *node, image_.locate(path, {}, guest::Follow::no)->node.get());
    }
    for (const auto& [name, version] : now.host->entries) {
      if (!now.children.contains(name))
        changes.push_back({guest::path_in(folder, name), Kind::deleted});
    }
  }

  void compare(const std::string& path, guest::Node& now, guest::Node* before) {
    // The daemon mounts these. And a program of the image is put in place when it is first used.
    if (is_among(path, "/dev /etc/hostname /etc/hosts /proc") ||
        (now.from_image && before == nullptr))
      return;
    const bool is_same = before != nullptr && !differs(now, *before);
    changes.push_back({path, before == nullptr ? Kind::added : Kind::modified, sizes_.count(now)});
    const auto count = changes.size();
    const bool is_covered =
        own_.holds_a_mount(path) && own_.locate(path, {}, guest::Follow::no)->mount != nullptr;
    if (!is_covered) compare_children(path, now, before);
    if (is_same && changes.size() == count) changes.pop_back();
  }

  bool differs(guest::Node& now, guest::Node& before) {
    const auto traits = [](const guest::FileStatus& status) {
      return std::tuple(status.type, status.mode, status.uid, status.gid, status.modified);
    };
    return traits(own_.status_of(now)) != traits(image_.status_of(before)) ||
           now.bytes != before.bytes;
  }

  guest::FileTree& own_;
  guest::FileTree& image_;
  SizeCounter sizes_;
};

}  // namespace

std::vector<ChangedFile> changes_in(WorldView& world, const Container& container) {
  auto& own = container.guest.kernel().tree();
  guest::FileTree image(world, container.guest.id(), own.disk());
  image.start_from(container.config.made_from->files, own.other_images());
  return TreeComparison(own, image).changes;
}

std::int64_t size_of_changes(WorldView& world, const Container& container) {
  std::int64_t size = 0;
  for (const auto& change : changes_in(world, container)) size += change.size;
  return size;
}

std::int64_t size_of_volume(const Volume& volume) {
  return SizeCounter().count_all(*volume.storage->root);
}

}  // namespace misfire::docker
