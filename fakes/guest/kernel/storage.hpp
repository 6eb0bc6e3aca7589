// Files that lie outside every guest, and that any number of them can mount: a volume, or this
// machine's own files. Those are only ever read. What a guest writes to them stays in memory.
#pragma once

#include <tuple>

#include "fakes/guest/kernel/file_tree.hpp"

namespace misfire::guest {

struct Storage {
  // No other storage has this `name`.
  static std::shared_ptr<Storage> empty(const std::string& name);
  static std::shared_ptr<Storage> of_host();

  NodePtr root;
  std::vector<FileTree*> users{};
};

// What a node knows of the file on this machine that it stands for.
struct HostFile {
  // A file's version differs once the file has changed. A folder's never does.
  using Version = std::tuple<unsigned, std::size_t, std::int64_t, std::int64_t>;

  std::string path;
  Version version{};
  std::size_t size = 0;
  bool loaded = false;
  bool written = false;  // By a guest, since the file last changed.
  // A folder's entries as last seen, so that one which a guest has removed stays away.
  std::map<std::string, Version, std::less<>> entries{};

  bool is_of_the_image = false;  // Of a real guest. No client's change to the machine shows in it.
  bool is_private = false;       // The client's private view has it, and not the machine.
  FileStatus found{};

  bool is_unread() const { return !loaded && !written; }
  bool is_as_found(const Node& node) const {
    return !written && !is_private && node.status.mode == found.mode &&
           node.status.uid == found.uid && node.status.gid == found.gid;
  }
};

}  // namespace misfire::guest
