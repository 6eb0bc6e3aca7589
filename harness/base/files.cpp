#include "harness/base/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <random>
#include <tuple>

#include "harness/base/input_error.hpp"

namespace misfire {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view verb, const fs::path& path, int error = errno) {
  throw InputError(
      fmt::format("cannot {} {}: {}", verb, path.string(), std::generic_category().message(error)));
}

// Where a write to `path` lands, even if nothing is there yet. Links in /proc, where /dev/stdout
// leads, stand for open descriptors and are not followed.
fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code failed;
  for (int links = 0; links < most_links; ++links) {
    const auto folder = fs::weakly_canonical(fs::absolute(path, failed).parent_path(), failed);
    if (failed) break;
    path = folder / path.filename();
    if (folder.string().starts_with("/proc/")) break;
    const auto target = fs::read_symlink(path, failed);
    if (failed) break;
    path = folder / target;
  }
  return path;
}

bool finish_writing(std::ofstream& out, std::string_view content) {
  out << content;
  out.close();
  return out.good();
}

// As far as the user and the file system allow: only root may give a file away.
void copy_owner_and_mode(const fs::path& from, const fs::path& to) {
  struct stat old {};
  if (stat(from.c_str(), &old) != 0) return;
  if (chown(to.c_str(), old.st_uid, old.st_gid) != 0)
    std::ignore = chown(to.c_str(), static_cast<uid_t>(-1), old.st_gid);
  chmod(to.c_str(), old.st_mode & ALLPERMS);
}

// Writes a draft beside `path`, and gives it that name with `rename`, or with `link`, which never
// replaces a file. False if the name was taken. Shards on several machines may share the folder.
bool publish(const fs::path& path, std::string_view content,
             int (*name)(const char*, const char*)) {
  std::error_code unmade;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), unmade);
  if (unmade) fail("write", path, unmade.value());
  const fs::path draft = fmt::format("{}.{:08x}.part", path.string(), std::random_device()());
  std::ofstream out(draft, std::ios::binary);
  if (!out) fail("write", path);
  copy_owner_and_mode(path, draft);
  const int error =
      finish_writing(out, content) && name(draft.c_str(), path.c_str()) == 0 ? 0 : errno;
  unlink(draft.c_str());
  if (error != 0 && error != EEXIST) fail("write", path, error);
  return error == 0;
}

// Gives a draft its name unless that is taken, also on a file system without hard links.
int name_if_free(const char* draft, const char* name) {
  if (link(draft, name) == 0) return 0;
  return errno == EEXIST ? -1 : renameat2(AT_FDCWD, draft, AT_FDCWD, name, RENAME_NOREPLACE);
}

// The lock is on the file itself, so nothing is left behind however its holder ends.
class FileLock {
 public:
  // NFS locks only what is open for writing.
  explicit FileLock(const fs::path& path) : descriptor_(open(path.c_str(), O_RDWR | O_CLOEXEC)) {
    if (descriptor_ < 0) descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor_ < 0 && errno != ENOENT) fail("read", path);
  }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock() {
    if (found_a_file()) close(descriptor_);
  }

  bool found_a_file() const { return descriptor_ >= 0; }

  // False if an earlier holder has put another file in its place.
  bool acquire(const fs::path& path) const {
    while (flock(descriptor_, LOCK_EX) != 0) {
      if (errno != EINTR) fail("lock", path);
    }
    struct stat locked {};
    struct stat named {};
    if (fstat(descriptor_, &locked) != 0) fail("lock", path);
    return stat(path.c_str(), &named) == 0 && named.st_ino == locked.st_ino &&
           named.st_dev == locked.st_dev;
  }

 private:
  int descriptor_;
};

}  // namespace

std::string read_file(const fs::path& path, std::size_t size_limit) {
  std::ifstream in(path, std::ios::binary);
  std::string content;
  std::array<char, 65536> block{};
  while (in.read(block.data(), block.size()) || in.gcount() > 0) {
    const auto count = static_cast<std::size_t>(in.gcount());
    if (content.size() + count > size_limit) {
      throw InputError(
          fmt::format("{} is over the limit of {} MiB", path.string(), size_limit >> 20));
    }
    content.append(block.data(), count);
  }
  if (!in.eof()) fail("read", path);
  return content;
}

void check_line_limit(std::string_view what, std::string_view text) {
  constexpr std::ptrdiff_t line_limit = 1'000'000;
  if (std::ranges::count(text, '\n') > line_limit)
    throw InputError(fmt::format("{} is over the limit of {} lines", what, line_limit));
}

bool same_file(const fs::path& first, const fs::path& second) {
  std::error_code unknown;
  const auto one = follow_links(first);
  const auto other = follow_links(second);
  return one == other || fs::equivalent(one, other, unknown);
}

bool would_lose_content(const fs::path& path) {
  std::error_code unknown;
  const auto target = follow_links(path);
  return fs::is_regular_file(fs::symlink_status(target, unknown)) && !fs::is_empty(target, unknown);
}

void write_file(const fs::path& path, std::string_view content) {
  std::error_code unknown;
  const auto target = fs::is_symlink(path, unknown) ? follow_links(path) : path;
  const auto status = fs::symlink_status(target, unknown);
  if (!fs::exists(status) || fs::is_regular_file(status)) {
    publish(target, content, ::rename);
    return;
  }
  // A pipe or /dev/stdout is written through. The shell may have opened a log for it with >>.
  std::ofstream out(path, std::ios::binary | std::ios::app);
  if (!finish_writing(out, content)) fail("write", path);
}

void update_file(const fs::path& path, std::size_t size_limit,
                 const std::function<std::string(const std::optional<std::string>&)>& change) {
  for (;;) {
    const FileLock lock(path);
    if (!lock.found_a_file()) {
      std::error_code unknown;
      const auto target = fs::is_symlink(path, unknown) ? follow_links(path) : path;
      if (publish(target, change(std::nullopt), name_if_free)) return;
    } else if (lock.acquire(path)) {
      return write_file(path, change(read_file(path, size_limit)));
    }
  }
}

fs::path save_new_file(const fs::path& folder, const std::string& stem, std::string_view content) {
  for (int copy = 1;; ++copy) {
    auto path = folder / (copy == 1 ? stem + ".json" : fmt::format("{}-{}.json", stem, copy));
    if (publish(path, content, ::link)) return path;
    std::error_code unknown;
    if (fs::file_size(path, unknown) == content.size() &&
        read_file(path, content.size()) == content)
      return path;
  }
}

}  // namespace misfire
