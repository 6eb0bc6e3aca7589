// A guest's files at one moment, for other guests to start from.
#pragma once

#include <map>
#include <set>

#include "fakes/guest/kernel/file_system.hpp"
#include "fakes/guest/rules/spec.hpp"

namespace misfire::guest {

struct HostFile;

struct SavedFile {
  FileStatus status{};  // Hard links share its inode.
  // As in `Node`. What has not changed is shared with the snapshot that the guest started from.
  std::shared_ptr<const std::string> bytes{};
  bool from_image = false;
  const FileSpec* growing = nullptr;
  std::size_t pieces_added = 0;
  // For a folder of a real guest's image. What it has that is unchanged is not saved.
  std::shared_ptr<const HostFile> host{};
};

struct Snapshot {
  std::map<std::string, SavedFile, std::less<>> files;  // By path, "/" among them.
  std::set<std::string, std::less<>> removed;
};

}  // namespace misfire::guest
