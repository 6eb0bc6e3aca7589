// This machine's files as the run's client sees them, for a fake that mounts some.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <vector>

namespace misfire {

// Reads the machine's own files. A run with a private view overrides these functions.
class HostFiles {
 public:
  struct File {
    struct stat status {};
    std::string real;  // Where to read it.
  };

  virtual ~HostFiles() = default;

  // A link at the end of `path` is not followed.
  virtual std::optional<File> find(const std::string& path);
  virtual std::vector<std::string> list(const std::string& folder);
  // Resolves the links in the part of the path that exists.
  virtual std::string follow_links(const std::string& path);
  // The paths at which the client may see something else than the machine has.
  virtual std::vector<std::string> changed_paths() { return {}; }
};

}  // namespace misfire
