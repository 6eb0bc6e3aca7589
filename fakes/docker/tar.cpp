#include "fakes/docker/tar.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <memory>

#include "harness/base/time.hpp"
#include "harness/service/message.hpp"

namespace misfire::docker {
namespace {

using Archive = std::unique_ptr<archive, decltype(&archive_free)>;
using Header = std::unique_ptr<archive_entry, decltype(&archive_entry_free)>;

constexpr std::size_t block_size = 512;

// False if the archive ends inside it. `room` is how much more may be unpacked.
bool read_content(archive* reader, std::string& content, std::size_t& room) {
  std::string block(block_size, '\0');
  for (auto count = std::ssize(block); count != 0;) {
    count = archive_read_data(reader, block.data(), block.size());
    if (count < 0) return false;
    const auto size = static_cast<std::size_t>(count);
    if (room < block_size) throw NotModelled("an archive that unpacks to more than 64 MiB");
    room -= std::max(size, std::size_t{1});
    content.append(block, 0, size);
  }
  return true;
}

la_ssize_t append_to(archive* /*writer*/, void* output, const void* bytes, std::size_t size) {
  static_cast<std::string*>(output)->append(static_cast<const char*>(bytes), size);
  return static_cast<la_ssize_t>(size);
}

}  // namespace

TarContents read_tar(std::string_view bytes) {
  const Archive reader(archive_read_new(), archive_free);
  archive_read_support_format_tar(reader.get());
  archive_read_support_format_empty(reader.get());
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_filter_bzip2(reader.get());
  archive_read_support_filter_xz(reader.get());
  TarContents contents;
  auto room = request_body_limit;
  int status = archive_read_open_memory(reader.get(), bytes.data(), bytes.size());
  archive_entry* header = nullptr;
  // A name that is not in the locale's encoding gives a warning, and is kept as it is.
  while (status == ARCHIVE_OK || status == ARCHIVE_WARN) {
    status = archive_read_next_header(reader.get(), &header);
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) break;
    const auto type = archive_entry_filetype(header);
    const char* path = archive_entry_pathname(header);
    if (path == nullptr || (type != AE_IFDIR && type != AE_IFREG) ||
        archive_entry_hardlink(header) != nullptr) {
      throw NotModelled("a link or a device in an archive");
    }
    contents.entries.push_back({path, type == AE_IFDIR, archive_entry_perm(header)});
    if (!read_content(reader.get(), contents.entries.back().content, room)) {
      contents.error = "unexpected EOF";
      return contents;
    }
  }
  if (status != ARCHIVE_EOF) {
    const bool short_block = bytes.size() < block_size || !contents.entries.empty();
    contents.error = short_block ? "unexpected EOF" : "archive/tar: invalid tar header";
  }
  return contents;
}

std::string write_tar(const std::vector<TarEntry>& entries) {
  std::string bytes;
  const Archive writer(archive_write_new(), archive_free);
  // This format takes long names as they are, whatever the locale.
  archive_write_set_format_gnutar(writer.get());
  archive_write_set_bytes_per_block(writer.get(), 0);
  archive_write_open(writer.get(), &bytes, nullptr, append_to, nullptr);
  for (const auto& entry : entries) {
    const Header header(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(header.get(), entry.path.c_str());
    archive_entry_set_filetype(header.get(), entry.directory ? AE_IFDIR : AE_IFREG);
    archive_entry_set_perm(header.get(), entry.permissions);
    archive_entry_set_size(header.get(), std::ssize(entry.content));
    archive_entry_set_mtime(header.get(), run_epoch.count(), 0);
    archive_write_header(writer.get(), header.get());
    archive_write_data(writer.get(), entry.content.data(), entry.content.size());
  }
  archive_write_close(writer.get());
  return bytes;
}

}  // namespace misfire::docker
