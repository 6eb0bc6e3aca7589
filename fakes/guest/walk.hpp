// Visits all that is below a folder as Go's filepath.WalkDir does: depth first, in byte order, and
// without following links.
#pragma once

#include "fakes/guest/kernel/file_system.hpp"

namespace misfire::guest {

struct Visited {
  std::string path;
  std::string relative;  // To the folder where the walk began.
  std::string name;
  std::size_t depth = 0;
  FileStatus status{};

  bool is_folder() const { return status.type == FileType::folder; }
};

// `visit` says whether to go into a folder.
template <class Visit>
void walk_below(const Files& files, const Visited& folder, const Visit& visit) {
  const auto names = files.list(folder.path);
  for (const auto& name : *names) {
    const auto path = (folder.path == "/" ? folder.path : folder.path + '/') + name;
    const auto status = files.probe(path, Follow::no);
    if (!status) continue;
    const Visited entry{path, folder.depth == 0 ? name : folder.relative + '/' + name, name,
                        folder.depth + 1, *status};
    if (visit(entry) && entry.is_folder()) walk_below(files, entry, visit);
  }
}

inline std::string base_name(const std::string& path) {
  return path == "/" ? path : path.substr(path.rfind('/') + 1);
}

inline Visited start_of_walk(const std::string& path, const FileStatus& status = {}) {
  return {path, ".", base_name(path), 0, status};
}

}  // namespace misfire::guest
