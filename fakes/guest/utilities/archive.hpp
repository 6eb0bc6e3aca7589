// Tar archives and compression, and the way between an archive and a guest's files.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fakes/guest/kernel/file_system.hpp"

namespace misfire::guest {

struct ArchiveEntry {
  std::string path;     // A folder's may end in a slash.
  FileStatus status{};  // The entry's type, mode, owner and time.
  std::string content{};
  std::string target{};  // Where a symbolic link points, or the entry that a hard link names.
};

enum class ArchiveEnd {
  whole,
  cut_short,
  damaged,
  too_large,    // The archive unpacks to more than `file_size_limit`.
  unsupported,  // An entry is a device or a pipe, or this libarchive lacks the compression.
};

struct Archive {
  std::vector<ArchiveEntry> entries;  // After an error, the last entry may be incomplete.
  ArchiveEnd end = ArchiveEnd::whole;
};

// Reads a plain or a compressed archive.
Archive read_archive(std::string_view bytes);
std::string write_archive(const std::vector<ArchiveEntry>& entries);

enum class Compression { none, gzip, bzip2, xz };

struct Decompressed {
  std::string bytes;
  ArchiveEnd end = ArchiveEnd::whole;
};

Compression compression_of(std::string_view bytes);
Decompressed decompress(std::string_view bytes);
// Returns nothing if this libarchive lacks the compression.
std::optional<std::string> compress(std::string_view bytes, Compression compression);

// Gathers entries from a guest's files.
class Packer {
 public:
  explicit Packer(const Files& files) : files_(files) {}

  // Adds `path` and all that is in it, under `name`. Devices are left out.
  void add(const std::string& path, const std::string& name);

  Follow follow = Follow::no;
  std::function<bool(const std::string& name, const FileStatus&)> leaves_out;
  std::vector<ArchiveEntry> entries;
  std::vector<std::string> sources;                   // The path of each entry.
  std::vector<std::pair<std::string, Errno>> unread;  // By name.
  bool too_large = false;                             // Packing stopped at `file_size_limit`.

 private:
  Files files_;
  std::map<std::uint64_t, std::string> names_;  // The first name of each file that has several.
  std::size_t size_ = 0;
};

struct Unpacking {
  bool keep_owner = true;
  bool keep_time = true;
  unsigned umask = 0;
};

// Makes the entry inside `folder`, with the folders on its way. It replaces a file or an empty
// folder. ".." in a name cannot lead above `folder`.
Errno unpack_entry(const Files& files, std::string_view folder, const ArchiveEntry& entry,
                   const Unpacking& how = {});

}  // namespace misfire::guest
