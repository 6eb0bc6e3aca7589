#include "harness/subjects/process/local_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <array>
#include <optional>

namespace misfire {
namespace {

constexpr std::size_t all_local_files_limit = std::size_t{16} << 20;

bool is_temporary(const std::string& path, const std::string& scratch) {
  return path.starts_with(temporary_folder_in(scratch) + '/');
}

// A file that is written and never read can only be meant for someone else.
bool was_never_read(const std::string& path) {
  struct stat status {};
  struct statvfs mount {};
  return lstat(path.c_str(), &status) == 0 && status.st_atime == 0 &&
         statvfs(path.c_str(), &mount) == 0 && (mount.f_flag & ST_NOATIME) == 0;
}

}  // namespace

std::optional<std::string> read_new_part(const std::string& path, std::uint64_t old_size,
                                         std::size_t limit) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const auto size = static_cast<std::uint64_t>(status.st_size);
  // If it has shrunk, the old part is gone.
  const auto start = size < old_size ? 0 : old_size;
  if (size - start > limit) return std::nullopt;
  const auto file = opened(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC),
                           "reading a file that the client wrote");
  std::string content(size - start, '\0');
  const auto count = pread(file.get(), content.data(), content.size(), static_cast<off_t>(start));
  if (count < 0) return std::nullopt;
  content.resize(static_cast<std::size_t>(count));
  return content;
}

void watch_for_reads(const std::string& path, const std::string& scratch) {
  const std::array<timespec, 2> times{{{0, 0}, {0, UTIME_OMIT}}};
  if (is_temporary(path, scratch))
    utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

std::map<std::string, std::string> read_local_files(const WrittenFiles& written,
                                                    const std::filesystem::path& directory,
                                                    const std::string& scratch,
                                                    const ClaimSources& sources) {
  const std::array<std::string, 4> left_out{scratch + '/', "/dev/", "/proc/", "/sys/"};
  const std::string working_folder = directory / "";
  std::map<std::string, std::string> files;
  std::size_t room = all_local_files_limit;
  for (const auto& [path, old_size] : written) {
    if (files.size() == most_local_files) break;
    const auto is_in = [&path = path](const auto& folder) { return path.starts_with(folder); };
    const bool counts =
        is_temporary(path, scratch) ? was_never_read(path) : std::ranges::none_of(left_out, is_in);
    if (!counts || path == sources.answer_file) continue;
    auto content = read_new_part(path, old_size, std::min(room, local_file_limit));
    if (!content) continue;
    room -= content->size();
    files[sources.with_aliases(path.substr(is_in(working_folder) ? working_folder.size() : 0))] =
        sources.with_aliases(std::move(*content));
  }
  return files;
}

}  // namespace misfire
