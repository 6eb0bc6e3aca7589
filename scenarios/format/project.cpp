#include "scenarios/format/project.hpp"

#include "harness/clients/process/own_code.hpp"
#include "harness/clients/process/view_setup.hpp"

namespace misfire {

namespace fs = std::filesystem;

fs::path find_project(const std::string& file, const fs::path& folder) {
  std::error_code unreadable;
  for (const fs::path start : {real_path_of(folder / "."), real_path_of(".")}) {
    // A folder further down may have a file of the same name.
    auto root = project_root_of(start);
    if (exists(root / ".git", unreadable) && exists(root / file, unreadable)) return root;
    for (auto above = start; above.has_relative_path(); above = above.parent_path()) {
      if (exists(above / file, unreadable)) return above;
    }
  }
  return project_root_of(folder);
}

std::string path_from(const fs::path& folder, const fs::path& path) {
  return fs::path(real_path_of(path.empty() ? "." : path))
      .lexically_relative(real_path_of(folder / "."));
}

}  // namespace misfire
