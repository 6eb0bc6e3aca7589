#include "fakes/guest/utilities/archive.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>

#include "fakes/guest/kernel/limits.hpp"
#include "fakes/guest/utilities/paths.hpp"

namespace misfire::guest {
namespace {

using ArchiveHandle = std::unique_ptr<archive, decltype(&archive_free)>;
using HeaderHandle = std::unique_ptr<archive_entry, decltype(&archive_entry_free)>;

constexpr std::size_t header_size = 512;

// `room` is how much more may be unpacked.
ArchiveEnd read_content(archive* reader, std::string& content, std::size_t& room) {
  // Small, because a read that meets the end of the input gives nothing.
  std::string block(header_size, '\0');
  for (;;) {
    const auto count = archive_read_data(reader, block.data(), block.size());
    if (count <= 0) return count == 0 ? ArchiveEnd::whole : ArchiveEnd::cut_short;
    if (room < static_cast<std::size_t>(count)) return ArchiveEnd::too_large;
    room -= count;
    content.append(block, 0, count);
  }
}

la_ssize_t append_to(archive* /*writer*/, void* output, const void* bytes, std::size_t size) {
  static_cast<std::string*>(output)->append(static_cast<const char*>(bytes), size);
  return static_cast<la_ssize_t>(size);
}

void write_entries(archive* writer, const std::vector<ArchiveEntry>& entries, std::string& bytes) {
  const utilities::PlainLocale plain;
  archive_write_set_bytes_per_block(writer, 0);
  archive_write_open(writer, &bytes, nullptr, append_to, nullptr);
  for (const auto& [path, status, content, target] : entries) {
    const HeaderHandle handle(archive_entry_new(), archive_entry_free);
    auto* header = handle.get();
    archive_entry_set_pathname(header, path.c_str());
    archive_entry_set_filetype(header, status.type == FileType::folder ? AE_IFDIR
                                       : status.type == FileType::link ? AE_IFLNK
                                                                       : AE_IFREG);
    if (status.type == FileType::link) archive_entry_set_symlink(header, target.c_str());
    if (status.type == FileType::regular && !target.empty()) {
      archive_entry_set_hardlink(header, target.c_str());
    }
    archive_entry_set_perm(header, status.mode);
    archive_entry_set_uid(header, status.uid);
    archive_entry_set_gid(header, status.gid);
    archive_entry_set_size(header, std::ssize(content));
    archive_entry_set_mtime(header, status.modified / std::chrono::seconds(1), 0);
    archive_write_header(writer, header);
    archive_write_data(writer, content.data(), content.size());
  }
  archive_write_close(writer);
}

std::optional<ArchiveEntry> entry_of(archive_entry* header) {
  const auto type = archive_entry_filetype(header);
  const char* path = archive_entry_pathname(header);
  const char* target =
      type == AE_IFLNK ? archive_entry_symlink(header) : archive_entry_hardlink(header);
  if (path == nullptr || (type != AE_IFDIR && type != AE_IFREG && target == nullptr))
    return std::nullopt;
  ArchiveEntry entry{path, {}, "", target == nullptr ? "" : target};
  auto& status = entry.status;
  status.type = type == AE_IFDIR   ? FileType::folder
                : type == AE_IFLNK ? FileType::link
                                   : FileType::regular;
  status.mode = archive_entry_perm(header);
  status.uid = static_cast<int>(archive_entry_uid(header));
  status.gid = static_cast<int>(archive_entry_gid(header));
  // Nanoseconds overflow in 2262.
  status.modified =
      std::chrono::seconds(std::clamp<std::int64_t>(archive_entry_mtime(header), 0, 9'000'000'000));
  return entry;
}

// libarchive does not look at gzip's checksum. This checks that of the last member.
bool has_right_checksum(std::string_view packed, std::string_view unpacked) {
  if (packed.size() < 8) return false;
  const auto* trailer = reinterpret_cast<const unsigned char*>(packed.data() + packed.size() - 8);
  const auto size = boost::endian::load_little_u32(trailer + 4);
  if (size > unpacked.size()) return false;
  boost::crc_32_type checksum;
  checksum.process_bytes(unpacked.data() + unpacked.size() - size, size);
  return checksum.checksum() == boost::endian::load_little_u32(trailer);
}

// Anything but ARCHIVE_OK means that libarchive would run a program on the host.
bool support_compression(archive* reader, Compression compression) {
  switch (compression) {
    case Compression::gzip:
      return archive_read_support_filter_gzip(reader) == ARCHIVE_OK;
    case Compression::bzip2:
      return archive_read_support_filter_bzip2(reader) == ARCHIVE_OK;
    case Compression::xz:
      return archive_read_support_filter_xz(reader) == ARCHIVE_OK;
    default:
      return true;
  }
}

std::string path_inside(const Files& files, std::string_view folder, const std::string& name) {
  const auto inside = files.absolute('/' + name);
  return inside == "/" ? std::string(folder) : utilities::join_path(folder, inside.substr(1));
}

}  // namespace

Archive read_archive(std::string_view bytes) {
  const utilities::PlainLocale plain;
  const ArchiveHandle reader(archive_read_new(), archive_free);
  if (!support_compression(reader.get(), compression_of(bytes)))
    return {{}, ArchiveEnd::unsupported};
  archive_read_support_format_tar(reader.get());
  archive_read_support_format_empty(reader.get());
  Archive read;
  auto room = file_size_limit;
  int status = archive_read_open_memory(reader.get(), bytes.data(), bytes.size());
  archive_entry* header = nullptr;
  // A name that is not in the locale's encoding gives a warning, and is kept as it is.
  while (status == ARCHIVE_OK || status == ARCHIVE_WARN) {
    status = archive_read_next_header(reader.get(), &header);
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) break;
    auto entry = entry_of(header);
    if (!entry) return {{}, ArchiveEnd::unsupported};
    if (room < header_size) return {{}, ArchiveEnd::too_large};
    room -= header_size;
    read.end = read_content(reader.get(), entry->content, room);
    entry->status.size = entry->content.size();
    read.entries.push_back(std::move(*entry));
    if (read.end != ArchiveEnd::whole) return read;
  }
  if (status != ARCHIVE_EOF) {
    const bool short_block = bytes.size() < header_size || !read.entries.empty();
    read.end = short_block ? ArchiveEnd::cut_short : ArchiveEnd::damaged;
  }
  return read;
}

std::string write_archive(const std::vector<ArchiveEntry>& entries) {
  std::string bytes;
  const ArchiveHandle writer(archive_write_new(), archive_free);
  // This format takes long names as they are, whatever the locale.
  archive_write_set_format_gnutar(writer.get());
  write_entries(writer.get(), entries, bytes);
  return bytes;
}

Compression compression_of(std::string_view bytes) {
  if (bytes.starts_with("\037\213")) return Compression::gzip;
  if (bytes.starts_with("BZh")) return Compression::bzip2;
  return bytes.starts_with("\3757zXZ") ? Compression::xz : Compression::none;
}

Decompressed decompress(std::string_view bytes) {
  const auto compression = compression_of(bytes);
  const ArchiveHandle reader(archive_read_new(), archive_free);
  if (!support_compression(reader.get(), compression)) return {"", ArchiveEnd::unsupported};
  archive_read_support_format_raw(reader.get());
  archive_read_support_format_empty(reader.get());
  archive_entry* header = nullptr;
  int status = archive_read_open_memory(reader.get(), bytes.data(), bytes.size());
  if (status == ARCHIVE_OK) status = archive_read_next_header(reader.get(), &header);
  if (status != ARCHIVE_OK && status != ARCHIVE_EOF) return {"", ArchiveEnd::cut_short};
  // libarchive would go on to undo a second layer.
  if (archive_filter_count(reader.get()) > 2) return {"", ArchiveEnd::unsupported};
  if (archive_filter_count(reader.get()) < 2) return {"", ArchiveEnd::cut_short};
  Decompressed result;
  auto room = file_size_limit;
  if (status == ARCHIVE_OK) result.end = read_content(reader.get(), result.bytes, room);
  if (result.end == ArchiveEnd::whole && compression == Compression::gzip &&
      !has_right_checksum(bytes.substr(0, archive_filter_bytes(reader.get(), -1)), result.bytes)) {
    result.end = ArchiveEnd::damaged;
  }
  return result;
}

std::optional<std::string> compress(std::string_view bytes, Compression compression) {
  std::string packed;
  const ArchiveHandle writer(archive_write_new(), archive_free);
  const int status = compression == Compression::gzip ? archive_write_add_filter_gzip(writer.get())
                     : compression == Compression::bzip2
                         ? archive_write_add_filter_bzip2(writer.get())
                         : archive_write_add_filter_xz(writer.get());
  if (status != ARCHIVE_OK) return std::nullopt;
  // Or else it would hold the host's time.
  if (compression == Compression::gzip) archive_write_set_options(writer.get(), "gzip:!timestamp");
  archive_write_set_format_raw(writer.get());
  write_entries(writer.get(), {{"data", {}, std::string(bytes)}}, packed);
  return packed;
}

void Packer::add(const std::string& path, const std::string& name) {
  const auto status = files_.status(path, follow);
  if (!status) return void(unread.emplace_back(name, status.error()));
  if (too_large || status->type == FileType::device || status->type == FileType::pipe ||
      (leaves_out && leaves_out(name, *status))) {
    return;
  }
  ArchiveEntry entry{name, *status};
  if (status->type == FileType::link) {
    entry.target = *files_.read_link(path);
  } else if (status->type == FileType::regular && names_.contains(status->inode)) {
    entry.target = names_[status->inode];
  } else if (status->type == FileType::regular) {
    auto content = files_.read(path);
    if (!content) return void(unread.emplace_back(name, content.error()));
    entry.content = std::move(*content);
    if (status->links > 1) names_[status->inode] = name;
  }
  size_ += header_size + entry.content.size();
  too_large = size_ > file_size_limit;
  entries.push_back(std::move(entry));
  sources.push_back(path);
  if (status->type != FileType::folder) return;
  const auto names = files_.list(path);
  if (!names) unread.emplace_back(name, names.error());
  for (const auto& inner : *names) {
    add(utilities::join_path(path, inner), utilities::join_path(name, inner));
  }
}

Errno unpack_entry(const Files& files, std::string_view folder, const ArchiveEntry& entry,
                   const Unpacking& how) {
  const auto path = path_inside(files, folder, entry.path);
  const auto& status = entry.status;
  Errno error = files.make_folders(utilities::folder_name(path));
  const bool is_folder =
      utilities::is_folder(files, path, path == folder ? Follow::yes : Follow::no);
  if (error == 0 && utilities::is_present(files, path)) {
    if (!is_folder) error = files.remove_file(path);
    if (is_folder && status.type != FileType::folder && files.remove_folder(path) != 0)
      error = EEXIST;
  }
  if (error != 0) return error;
  if (status.type == FileType::folder) {
    if (!is_folder) error = files.make_folder(path);
  } else if (status.type == FileType::link) {
    error = files.make_symbolic_link(entry.target, path);
  } else if (!entry.target.empty()) {
    return files.make_hard_link(path_inside(files, folder, entry.target), path);
  } else {
    error = files.write(path, entry.content);
  }
  if (error != 0) return error;
  if (how.keep_owner) files.set_owner(path, status.uid, status.gid, Follow::no);
  if (status.type != FileType::link) files.set_mode(path, status.mode & ~how.umask);
  if (how.keep_time) files.set_modified(path, status.modified, Follow::no);
  return 0;
}

}  // namespace misfire::guest
