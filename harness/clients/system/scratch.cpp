#include "harness/clients/system/scratch.hpp"

#include <cstdlib>
#include <filesystem>

#include "harness/clients/system/descriptor.hpp"

namespace misfire {
namespace {

namespace fs = std::filesystem;

fs::path parent_of_scratch() {
  // A socket's path has 107 bytes at most. This leaves a client 48 of them, after its TMPDIR.
  constexpr std::size_t longest = 40;
  auto chosen = fs::canonical(fs::temp_directory_path());
  if (chosen.native().size() <= longest || access("/tmp", W_OK | X_OK) != 0) return chosen;
  return fs::canonical("/tmp");
}

// Nothing can be removed from a read-only folder, and clients do make those.
void make_folders_writable(const fs::path& top) {
  std::error_code ignored;
  for (fs::recursive_directory_iterator entry(top, ignored), end; entry != end;
       entry.increment(ignored)) {
    if (is_directory(entry->symlink_status(ignored)))
      fs::permissions(entry->path(), fs::perms::owner_all, ignored);
  }
}

}  // namespace

Scratch::Scratch() : path_(parent_of_scratch() / "misfire-XXXXXX") {
  checked(mkdtemp(path_.data()) == nullptr ? -1 : 0, "making a temporary folder");
}

Scratch::~Scratch() {
  remove_tree(path_);
}

void remove_tree(const std::string& path) {
  std::error_code failed;
  fs::remove_all(path, failed);
  if (!failed || !is_directory(fs::symlink_status(path, failed))) return;
  fs::permissions(path, fs::perms::owner_all, failed);
  make_folders_writable(path);
  fs::remove_all(path, failed);
}

}  // namespace misfire
