#include "fakes/ssh/packets.hpp"

#include <fmt/chrono.h>
#include <sys/stat.h>

#include "harness/base/big_endian.hpp"
#include "harness/base/strings.hpp"
#include "harness/provider/ssh_channel.hpp"

namespace misfire::vm::ssh {
namespace {

using namespace std::chrono_literals;

enum AttributeFlag : unsigned { has_size = 1, has_owner = 2, has_mode = 4, has_times = 8 };
constexpr unsigned has_extensions = 1U << 31;

std::string_view message_of(StatusCode code) {
  constexpr std::string_view messages[] = {"Success",           "End of file", "No such file",
                                           "Permission denied", "Failure",     "Bad message"};
  return code == StatusCode::unsupported ? "Operation unsupported"
                                         : messages[static_cast<std::size_t>(code)];
}

// Its bits in a mode, and its letter in a listing.
std::pair<unsigned, char> marks_of(guest::FileType type) {
  switch (type) {
    case guest::FileType::folder:
      return {S_IFDIR, 'd'};
    case guest::FileType::link:
      return {S_IFLNK, 'l'};
    case guest::FileType::device:
      return {S_IFCHR, 'c'};
    case guest::FileType::pipe:
      return {S_IFIFO, 'p'};
    case guest::FileType::regular:
      break;
  }
  return {S_IFREG, '-'};
}

std::string mode_letters(const guest::FileStatus& status) {
  std::string text(1, marks_of(status.type).second);
  for (unsigned bit = 0; bit < 9; ++bit) {
    const bool is_set = (status.mode & (0400U >> bit)) != 0;
    const bool is_special = bit % 3 == 2 && (status.mode & (04000U >> (bit / 3))) != 0;
    text += is_special ? (is_set ? "sst" : "SST")[bit / 3] : is_set ? "rwx"[bit % 3] : '-';
  }
  return text;
}

}  // namespace

std::string_view PacketReader::take(std::size_t size) {
  if (size > rest_.size()) throw BadPacket();
  return std::exchange(rest_, rest_.substr(size)).substr(0, size);
}

std::uint64_t PacketReader::number(std::size_t width) {
  return from_big_endian(take(width));
}

std::string_view PacketReader::bytes() {
  return take(number());
}

std::string PacketReader::path() {
  auto text = bytes();
  if (text.ends_with('\0')) text.remove_suffix(1);
  if (text.find('\0') != std::string_view::npos) throw BadPacket();
  return std::string(text);
}

Attributes PacketReader::attributes() {
  Attributes read;
  const auto flags = number();
  if ((flags & has_size) != 0) read.size = number(8);
  if ((flags & has_owner) != 0) {
    const auto user = static_cast<int>(number());
    read.owner = {user, static_cast<int>(number())};
  }
  if ((flags & has_mode) != 0) read.mode = number() & ALLPERMS;
  if ((flags & has_times) != 0) {
    number();  // When it was last read, which the guest does not keep.
    read.modified = std::chrono::seconds(number());
  }
  for (auto left = (flags & has_extensions) != 0 ? 2 * number() : 0; left > 0; --left) bytes();
  return read;
}

std::string with_length(std::string_view bytes) {
  return concat({to_big_endian(bytes.size(), 4), bytes});
}

std::string packet(PacketType type, std::uint32_t id, std::string_view content) {
  const auto head = static_cast<char>(type) + to_big_endian(id, 4);
  return channel_frame(ChannelFrame::output, with_length(concat({head, content})));
}

std::string status_packet(std::uint32_t id, StatusCode code) {
  return packet(PacketType::status, id,
                to_big_endian(static_cast<unsigned>(code), 4) + with_length(message_of(code)) +
                    with_length(""));
}

std::string status_packet(std::uint32_t id, guest::Errno error) {
  const auto is = [error](auto... errors) { return ((error == errors) || ...); };
  return status_packet(id, is(0)                               ? StatusCode::ok
                           : is(ENOENT, ENOTDIR, EBADF, ELOOP) ? StatusCode::no_such_file
                           : is(EPERM, EACCES)                 ? StatusCode::permission_denied
                           : is(ENAMETOOLONG, EINVAL)          ? StatusCode::bad_message
                                                               : StatusCode::failure);
}

std::string encoded_attributes(const guest::FileStatus& status) {
  const auto time = to_big_endian(status.modified / 1s, 4);
  return concat({to_big_endian(has_size | has_owner | has_mode | has_times, 4),
                 to_big_endian(status.size, 8), to_big_endian(status.uid, 4),
                 to_big_endian(status.gid, 4),
                 to_big_endian(marks_of(status.type).first | status.mode, 4), time, time});
}

std::string listed_name(std::string_view name, const guest::FileStatus& status, guest::Time now) {
  constexpr auto half_a_year = 365 * 12h;
  const auto date = fmt::gmtime(status.modified / 1s);
  const bool is_recent = status.modified <= now && now - status.modified < half_a_year;
  const auto line = fmt::format(
      "{}  {:3} {:8} {:8} {:8} {} {}", mode_letters(status), status.links,
      guest::user_name(status.uid), guest::user_name(status.gid), status.size,
      is_recent ? fmt::format("{:%b %e %H:%M}", date) : fmt::format("{:%b %e  %Y}", date), name);
  return with_length(name) + with_length(line) + encoded_attributes(status);
}

std::string path_packet(std::uint32_t id, std::string_view path) {
  const auto no_attributes = to_big_endian(0, 4);
  return packet(PacketType::name, id,
                to_big_endian(1, 4) + with_length(path) + with_length(path) + no_attributes);
}

}  // namespace misfire::vm::ssh
