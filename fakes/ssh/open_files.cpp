#include "fakes/ssh/open_files.hpp"

#include <utility>

#include "fakes/guest/kernel/open_file.hpp"

namespace misfire::vm::ssh {
namespace {

guest::Errno write_at(guest::OpenFile& file, std::uint64_t offset, std::string_view bytes) {
  // A device has no position.
  if (const auto error = file.seek(offset); error != 0 && error != ESPIPE) return error;
  return file.write(bytes, {}).error();
}

}  // namespace

guest::Errno UnsavedWrites::write(WorldView& world, const guest::File& file, std::uint64_t offset,
                                  std::string_view bytes) {
  // One that may fail is made at once, so that its reply can say so.
  const bool is_sure = file->status().type == guest::FileType::regular &&
                       offset < guest::file_size_limit - bytes.size();
  if (!is_sure || file != file_ || offset != offset_ + bytes_.size()) save();
  if (!is_sure) return write_at(*file, offset, bytes);
  if (!file_) {
    file_ = file;
    offset_ = offset;
    world.scheduler().after(Duration(1), [this] { save(); });
  }
  bytes_ += bytes;
  return 0;
}

void UnsavedWrites::save() {
  const auto file = std::exchange(file_, nullptr);
  if (!bytes_.empty()) write_at(*file, offset_, std::exchange(bytes_, {}));
}

}  // namespace misfire::vm::ssh
