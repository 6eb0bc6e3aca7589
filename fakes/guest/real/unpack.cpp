#include "fakes/guest/real/unpack.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"

namespace misfire::guest {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view whiteout = ".wh.";
constexpr std::string_view opaque_whiteout = ".wh..wh..opq";

fs::path place_within(const fs::path& root, const fs::path& name) {
  if (std::ranges::count(name, "..") > 0)
    throw InputError(fmt::format("its entry {} leads out of it", name.string()));
  auto path = (root / name.relative_path()).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  if (fs::weakly_canonical(path.parent_path()) != path.parent_path())
    throw InputError(fmt::format("its entry {} is behind a link", name.string()));
  return path;
}

class Unpacker {
 public:
  explicit Unpacker(fs::path root) : root_(std::move(root)) { fs::create_directory(root_); }

  // Lays an archive over what is there.
  void add(const fs::path& file) {
    const Handle reader(archive_read_new(), archive_free);
    const Handle writer(archive_write_disk_new(), archive_free);
    archive_read_support_filter_all(reader.get());
    archive_read_support_format_tar(reader.get());
    archive_write_disk_set_options(writer.get(), ARCHIVE_EXTRACT_TIME | ARCHIVE_EXTRACT_PERM |
                                                     ARCHIVE_EXTRACT_SECURE_SYMLINKS);
    const auto check = [&](int result) {
      if (result >= ARCHIVE_WARN) return result;
      const char* why = archive_error_string(reader.get());
      throw InputError(why == nullptr ? "it is damaged" : why);
    };
    check(archive_read_open_filename(reader.get(), file.c_str(), std::size_t{1} << 16));
    added_.clear();
    for (archive_entry* entry = nullptr;
         check(archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF;) {
      // A file that could not be written gives only a warning.
      if (make_way_for(entry) &&
          archive_read_extract2(reader.get(), entry, writer.get()) != ARCHIVE_OK)
        check(ARCHIVE_FATAL);
    }
  }

 private:
  using Handle = std::unique_ptr<archive, decltype(&archive_free)>;

  // Points the entry at its place. Returns whether it is to be written.
  bool make_way_for(archive_entry* entry) {
    const char* given = archive_entry_pathname(entry);
    const auto path = place_within(root_, given == nullptr ? "" : given);
    const auto name = path.filename().string();
    if (name == opaque_whiteout) remove_older_content(path.parent_path());
    if (name.starts_with(whiteout)) {
      const auto hidden = name.substr(whiteout.size());
      if (hidden.find_first_not_of('.') != std::string::npos)
        remove_all(path.parent_path() / hidden);
      return false;
    }
    const auto type = archive_entry_filetype(entry);
    const char* linked = archive_entry_hardlink(entry);
    if (path == root_ ||
        (linked == nullptr && type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK))
      return false;
    size_ += archive_entry_size(entry);
    if (size_ > image_size_limit)
      throw InputError(
          fmt::format("it holds more than the limit of {} GiB", image_size_limit >> 30));
    if (type != AE_IFDIR || !is_directory(symlink_status(path))) remove_all(path);
    if (linked != nullptr) archive_entry_set_hardlink(entry, place_within(root_, linked).c_str());
    archive_entry_set_pathname(entry, path.c_str());
    // The user must be able to read it all, and to clear the cache.
    archive_entry_set_perm(entry, (archive_entry_perm(entry) & (S_ISVTX | ACCESSPERMS)) |
                                      (type == AE_IFDIR ? S_IRWXU : S_IRUSR));
    added_.insert(path);
    return true;
  }

  void remove_older_content(const fs::path& folder) const {
    std::error_code none;
    for (const auto& entry : std::vector<fs::path>(fs::directory_iterator(folder, none), {})) {
      if (!added_.contains(entry)) remove_all(entry);
    }
  }

  fs::path root_;
  std::set<fs::path> added_;  // By the latest archive.
  std::int64_t size_ = 0;
};

}  // namespace

void unpack_image(const fs::path& archive, const fs::path& into) {
  const auto outer = into / "outer";
  Unpacker(outer).add(archive);
  const auto part = [&](const std::string& name) {
    auto path = fs::canonical(outer / name);
    if (std::ranges::mismatch(outer, path).in1 != outer.end())
      throw InputError(fmt::format("its entry {} leads out of it", name));
    return path;
  };
  const auto manifest =
      is_regular_file(symlink_status(outer / "manifest.json"))
          ? nlohmann::json::parse(read_file(outer / "manifest.json", image_config_limit), {}, false)
          : nlohmann::json();
  if (!manifest.is_array() || manifest.empty() || !manifest[0].contains("Layers"))
    return fs::rename(outer, into / "root");
  if (manifest.size() > 1)
    throw InputError("it holds several images; save each in a file of its own");
  Unpacker root(into / "root");
  for (const auto& layer : manifest[0]["Layers"]) root.add(part(layer));
  fs::rename(part(manifest[0].at("Config")), into / "config.json");
  fs::remove_all(outer);
}

}  // namespace misfire::guest
