#include "harness/clients/process/local_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <optional>

#include "harness/base/strings.hpp"

namespace misfire {
namespace {

constexpr std::size_t all_local_files_limit = std::size_t{16} << 20;
constexpr std::size_t all_kept_files_limit = std::size_t{256} << 20;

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

std::map<std::string, std::string> read_local_files(const std::filesystem::path& directory,
                                                    const std::string& scratch,
                                                    const ClaimSources& sources) {
  const std::string working_folder = directory / "";
  std::map<std::string, std::string> files;
  std::size_t room = all_local_files_limit;
  for (const auto& [path, real, old_size, was_read_back] :
       sources.view.written_by(files::Party::client)) {
    if (files.size() == most_local_files) break;
    // A temporary file that is written and never read can only be meant for someone else.
    const bool counts = files::is_within(path, temporary_folder_in(scratch))
                            ? !was_read_back
                            : !files::is_within(path, scratch) && !path.starts_with("/dev/");
    if (!counts || path == sources.answer_file) continue;
    auto content = read_new_part(real, old_size, std::min(room, local_file_limit));
    if (!content) continue;
    room -= content->size();
    files[sources.with_aliases(
        path.substr(path.starts_with(working_folder) ? working_folder.size() : 0))] =
        sources.with_aliases(std::move(*content));
  }
  return files;
}

KeptFiles read_files_to_keep(const std::filesystem::path& directory, const std::string& scratch,
                             files::View& view, std::vector<Remark>& warnings) {
  const auto temporary = temporary_folder_in(scratch);
  KeptFiles kept;
  std::size_t room = all_kept_files_limit;
  for (const auto party : {files::Party::client, files::Party::service}) {
    for (const auto& [path, real, old_size, was_read_back] : view.written_by(party)) {
      const bool is_temporary = files::is_within(path, temporary);
      if (view.is_shared(path) || (files::is_within(path, scratch) && !is_temporary)) continue;
      const auto name = is_temporary ? "TMPDIR" + path.substr(temporary.size())
                        : files::is_within(path, directory.string())
                            ? std::filesystem::path(path).lexically_relative(directory).string()
                            : "ROOT" + path;
      struct stat status {};
      auto content =
          lstat(real.c_str(), &status) == 0 ? read_new_part(real, 0, room) : std::nullopt;
      if (!content) {
        warnings.push_back(
            {"over_limit", fmt::format("--keep-files saves up to {} MiB of a run, so not {}",
                                       all_kept_files_limit >> 20, printable(name))});
        continue;
      }
      room -= content->size();
      kept.push_back({name, status.st_mode & ACCESSPERMS, std::move(*content)});
    }
  }
  return kept;
}

}  // namespace misfire
