// The packets of SFTP version 3, as OpenSSH's sftp-server reads and writes them.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "fakes/guest/kernel/file_system.hpp"

namespace misfire::vm::ssh {

enum class PacketType : std::uint8_t {
  init = 1,
  version,
  open,
  close,
  read,
  write,
  lstat,
  fstat,
  setstat,
  fsetstat,
  opendir,
  readdir,
  remove,
  mkdir,
  rmdir,
  realpath,
  stat,
  rename,
  readlink,
  symlink,
  status = 101,
  handle,
  data,
  name,
  attributes,
  extended = 200,
};

enum class StatusCode {
  ok,
  end_of_file,
  no_such_file,
  permission_denied,
  failure,
  bad_message,
  unsupported = 8,
};

inline constexpr std::size_t packet_size_limit = std::size_t{256} << 10;

// The real server exits when it reads one.
class BadPacket : public std::runtime_error {
 public:
  BadPacket() : runtime_error("a bad SFTP packet") {}
};

// What a client asks to set.
struct Attributes {
  std::optional<std::uint64_t> size{};
  std::optional<std::pair<int, int>> owner{};  // The user and the group.
  std::optional<unsigned> mode{};
  std::optional<guest::Time> modified{};
};

// Each read throws BadPacket past the end.
class PacketReader {
 public:
  explicit PacketReader(std::string_view bytes) : rest_(bytes) {}

  std::uint64_t number(std::size_t width = 4);
  std::string_view bytes();
  std::string path();
  Attributes attributes();

 private:
  std::string_view take(std::size_t size);

  std::string_view rest_;
};

std::string with_length(std::string_view bytes);
// As a frame of the channel. In a `version` packet, the version stands in the place of the id.
std::string packet(PacketType type, std::uint32_t id, std::string_view content);
std::string status_packet(std::uint32_t id, StatusCode code);
std::string status_packet(std::uint32_t id, guest::Errno error);
std::string encoded_attributes(const guest::FileStatus& status);
// One entry of a `name` packet, with the line that `ls -l` would print.
std::string listed_name(std::string_view name, const guest::FileStatus& status, guest::Time now);
// A `name` packet that is only a path.
std::string path_packet(std::uint32_t id, std::string_view path);

}  // namespace misfire::vm::ssh
