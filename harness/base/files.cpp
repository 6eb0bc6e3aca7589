#include "harness/base/files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <random>

#include "harness/base/input_error.hpp"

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

// Writes a draft beside `path`, and gives it that name with `rename`, or with `link`, which never
// replaces a file. False if the name was taken. Shards on several machines may share the folder.
bool publish(const fs::path& path, std::string_view content,
             int (*name)(const char*, const char*)) {
  std::error_code unmade;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), unmade);
  if (unmade) fail("write", path, unmade.value());
  const fs::path draft = fmt::format("{}.{:08x}.part", path.string(), std::random_device()());
  const int error =
      write_stream(draft, content) && name(draft.c_str(), path.c_str()) == 0 ? 0 : errno;
  unlink(draft.c_str());
  if (error != 0 && error != EEXIST) fail("write", path, error);
  return error == 0;
}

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

void write_file(const fs::path& path, std::string_view content) {
  std::error_code unknown;
  // /dev/stdout, a pipe or a link must be written through, not replaced.
  const auto status = fs::symlink_status(path, unknown);
  if (!fs::exists(status) || fs::is_regular_file(status)) {
    publish(path, content, ::rename);
  } else if (!write_stream(path, content)) {
    fail("write", path);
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
