#include "harness/clients/process/local_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <optional>

#include "harness/base/strings.hpp"
#include "harness/clients/process/readable_form.hpp"
#include "harness/judge/local_files.hpp"
#include "harness/sim/random.hpp"

namespace misfire {
namespace {

constexpr std::size_t all_local_files_limit = std::size_t{16} << 20;
constexpr std::size_t all_kept_files_limit = std::size_t{256} << 20;

constexpr std::size_t largest_file_read = std::size_t{64} << 20;

// Stands for what is too large to keep for each run. Like any binary file, it is compared as a
// whole.
class Digest {
 public:
  Digest& add(std::string_view bytes) {
    size_ += bytes.size();
    hash_ = stable_hash(bytes, hash_);
    return *this;
  }

  Digest& add_file(const std::string& path, std::uint64_t from) {
    std::error_code gone;
    if (!std::filesystem::is_regular_file(path, gone)) return *this;
    std::ifstream file(path, std::ios::binary);
    file.seekg(static_cast<std::streamoff>(from));
    std::string block(std::size_t{1} << 20, '\0');
    while (file.read(block.data(), std::ssize(block)).gcount() > 0)
      add(std::string_view(block).substr(0, file.gcount()));
    return *this;
  }

  std::string text() const { return digest_of(size_, hash_); }

 private:
  std::uint64_t size_ = 0;
  std::uint64_t hash_ = stable_hash("");
};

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
  Digest rest;
  for (const auto& [path, real, old_size, was_read_back] :
       sources.view.written_by(files::Party::client)) {
    // A temporary file that is written and never read can only be meant for someone else.
    const bool counts = files::is_within(path, temporary_folder_in(scratch))
                            ? !was_read_back
                            : !files::is_within(path, scratch) && !path.starts_with("/dev/");
    if (!counts || path == sources.answer_file) continue;
    const auto name = sources.with_aliases(
        path.substr(path.starts_with(working_folder) ? working_folder.size() : 0));
    auto content = read_new_part(real, old_size, largest_file_read);
    for (auto& [part, text] :
         readable_form(content ? std::move(*content) : Digest().add_file(real, old_size).text())) {
      text = sources.with_aliases(std::move(text));
      if (files.size() >= most_local_files) {
        rest.add(name + part).add(text);
      } else if (text.size() > std::min(room, local_file_limit)) {
        files[name + part] = Digest().add(text).text();
      } else {
        room -= text.size();
        files[name + part] = std::move(text);
      }
    }
  }
  if (files.size() >= most_local_files) files["the other files"] = rest.text();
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
