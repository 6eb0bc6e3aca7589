#include "harness/provider/host_files.hpp"

#include <filesystem>

namespace misfire {

std::optional<HostFiles::File> HostFiles::find(const std::string& path) {
  File file{{}, path};
  return lstat(path.c_str(), &file.status) == 0 ? std::optional(file) : std::nullopt;
}

std::vector<std::string> HostFiles::list(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  return names;
}

std::string HostFiles::follow_links(const std::string& path) {
  std::error_code error;
  const auto real = std::filesystem::weakly_canonical(path, error);
  return error ? path : real.string();
}

}  // namespace misfire
