#include "harness/text/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "harness/text/input_error.hpp"

namespace misfire {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view verb, const fs::path& path, int error = errno) {
  throw InputError(
      fmt::format("cannot {} {}: {}", verb, path.string(), std::generic_category().message(error)));
}

bool write_stream(const fs::path& path, std::string_view content) {
  std::ofstream out(path, std::ios::binary);
  out << content;
  out.close();
  return out.good();
}

// Writes a draft beside `path`, and renames it with `flags`. False if the name was taken.
bool publish(const fs::path& path, std::string_view content, unsigned flags) {
  std::error_code unmade;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), unmade);
  if (unmade) fail("write", path, unmade.value());
  const fs::path draft = fmt::format("{}.{}.part", path.string(), getpid());
  if (write_stream(draft, content) &&
      renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, path.c_str(), flags) == 0) {
    return true;
  }
  const int error = errno;
  unlink(draft.c_str());
  if (error != EEXIST) fail("write", path, error);
  return false;
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t size_limit) {
  std::ifstream in(path, std::ios::binary);
  std::string content;
  std::array<char, 65536> block{};
  while (in.read(block.data(), block.size()) || in.gcount() > 0) {
    content.append(block.data(), static_cast<std::size_t>(in.gcount()));
    if (content.size() > size_limit) {
      throw InputError(
          fmt::format("{} is over the limit of {} MiB", path.string(), size_limit >> 20));
    }
  }
  if (!in.eof()) fail("read", path);
  return content;
}

void write_file(const fs::path& path, std::string_view content) {
  std::error_code unknown;
  // /dev/stdout, a pipe or a link must be written through, not replaced.
  const auto status = fs::symlink_status(path, unknown);
  if (!fs::exists(status) || fs::is_regular_file(status)) {
    publish(path, content, 0);
  } else if (!write_stream(path, content)) {
    fail("write", path);
  }
}

fs::path save_new_file(const fs::path& folder, const std::string& stem, std::string_view content) {
  for (int copy = 1;; ++copy) {
    auto path = folder / (copy == 1 ? stem + ".json" : fmt::format("{}-{}.json", stem, copy));
    if (publish(path, content, RENAME_NOREPLACE)) return path;
    std::error_code unknown;
    if (fs::file_size(path, unknown) == content.size() &&
        read_file(path, content.size()) == content)
      return path;
  }
}

}  // namespace misfire
