// The tar archives that `docker cp` sends and receives.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace misfire::docker {

struct TarEntry {
  std::string path;
  bool directory = false;
  unsigned permissions = 0;
  std::string content{};
};

struct TarContents {
  std::vector<TarEntry> entries;  // Those before the error, and as much of the next as there was.
  std::string error;              // In the daemon's words.
};

// It may be compressed. Throws NotModelled for anything but files and directories.
TarContents read_tar(std::string_view bytes);
std::string write_tar(const std::vector<TarEntry>& entries);

}  // namespace misfire::docker
