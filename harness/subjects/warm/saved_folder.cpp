#include "harness/subjects/warm/saved_folder.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "harness/subjects/process/clocks.hpp"
#include "harness/subjects/process/proc_files.hpp"
#include "harness/subjects/process/scratch.hpp"

namespace misfire {
namespace {

namespace fs = std::filesystem;

// Past these, putting the folder back would cost as much as a cold start.
constexpr std::size_t most_saved_entries = 1000;
constexpr off_t most_saved_bytes = off_t{4} << 20;

}  // namespace

SavedFolder::SavedFolder(std::string top) : top_(std::move(top)) {
  off_t bytes = 0;
  std::error_code failed;
  for (fs::recursive_directory_iterator found(top_, failed), end; found != end;
       found.increment(failed)) {
    Entry entry{found->path(), {}, {}};
    checked(lstat(entry.path.c_str(), &entry.status), entry.path.c_str());
    const auto mode = entry.status.st_mode;
    if (S_ISSOCK(mode) && found.depth() == 0) {
      sockets_.push_back(std::move(entry.path));
      continue;
    }
    const bool plain =
        S_ISREG(mode) && entry.status.st_nlink == 1 && access(entry.path.c_str(), R_OK) == 0;
    if (!plain && !S_ISDIR(mode) && !S_ISLNK(mode))
      throw Uncopyable("the client's temporary folder holds more than plain files");
    bytes += plain ? entry.status.st_size : 0;
    if (bytes > most_saved_bytes || entries_.size() == most_saved_entries)
      throw Uncopyable("the client's temporary folder holds over 4 MiB or 1,000 files");
    if (plain) entry.content = read_proc(entry.path);
    if (S_ISLNK(mode)) entry.content = fs::read_symlink(entry.path);
    entries_.push_back(std::move(entry));
  }
  if (failed) throw Uncopyable("the client's temporary folder cannot be read");
}

void SavedFolder::put_back() const {
  for (const auto& found : fs::directory_iterator(top_)) {
    if (std::ranges::count(sockets_, found.path().string()) == 0) remove_tree(found.path());
  }
  for (const auto& [path, status, content] : entries_) {
    if (S_ISDIR(status.st_mode)) {
      fs::create_directory(path);
    } else if (S_ISLNK(status.st_mode)) {
      fs::create_symlink(content, path);
    } else {
      const Descriptor file(
          checked(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), path.c_str()));
      for (std::string_view rest = content; !rest.empty();)
        rest.remove_prefix(checked(write(file.get(), rest.data(), rest.size()), path.c_str()));
    }
  }
  // The access time tells whether the client has read the file back.
  for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
    const std::array times{entry->status.st_atim, entry->status.st_mtim};
    utimensat(AT_FDCWD, entry->path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
    if (!S_ISLNK(entry->status.st_mode))
      chmod(entry->path.c_str(), entry->status.st_mode & ALLPERMS);
  }
}

}  // namespace misfire
