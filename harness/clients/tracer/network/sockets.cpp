#include "harness/clients/tracer/network/sockets.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "harness/base/strings.hpp"
#include "harness/clients/system/proc_files.hpp"

namespace misfire::tracer {
namespace {

bool holds_socket(pid_t process, ino_t inode) {
  namespace fs = std::filesystem;
  const auto wanted = fmt::format("socket:[{}]", inode);
  std::error_code gone;
  for (fs::directory_iterator entry(fmt::format("/proc/{}/fd", process), gone);
       entry != fs::directory_iterator(); entry.increment(gone)) {
    if (fs::read_symlink(*entry, gone) == wanted) return true;
  }
  return false;
}

// A line of /proc/net/tcp or its like.
struct SocketRow {
  explicit SocketRow(std::string_view line) {
    std::istringstream fields{std::string(line)};
    std::string unused;
    fields >> unused >> local >> unused >> state >> unused >> unused >> unused >> unused >>
        unused >> inode;
  }
  bool listens() const { return state == "0A"; }

  std::string local;
  std::string state;
  ino_t inode = 0;
};

}  // namespace

std::vector<ino_t> sockets_on(std::uint16_t port, SocketKind kind) {
  std::vector<ino_t> inodes;
  const bool stream = kind != SocketKind::datagram;
  const auto local_end = fmt::format(":{:04X}", port);
  for (const char* version : {"", "6"}) {
    const auto table = read_proc(fmt::format("/proc/net/{}{}", stream ? "tcp" : "udp", version));
    for (const auto line : split(table, '\n')) {
      if (!contains(line, local_end)) continue;
      const SocketRow row(line);
      if (row.local.ends_with(local_end) &&
          (stream && row.listens()) == (kind == SocketKind::listening))
        inodes.push_back(row.inode);
    }
  }
  return inodes;
}

std::optional<std::uint16_t> listening_port_of(ino_t inode, bool ipv6) {
  // Listeners come first, and the kernel takes milliseconds to search for the rest. So this reads
  // no more than it needs.
  std::array<char, 64> buffer{};
  std::ifstream table;
  table.rdbuf()->pubsetbuf(buffer.data(), buffer.size());
  table.open(ipv6 ? "/proc/net/tcp6" : "/proc/net/tcp");
  for (std::string line; std::getline(table, line);) {
    const SocketRow row(line);
    if (row.inode == inode && row.listens())
      return std::stoi(row.local.substr(row.local.find(':') + 1), nullptr, 16);
  }
  return std::nullopt;
}

std::optional<pid_t> peer_among(const std::set<pid_t>& processes, int socket) {
  sockaddr_in peer{};
  socklen_t size = sizeof peer;
  if (getpeername(socket, reinterpret_cast<sockaddr*>(&peer), &size) != 0) return std::nullopt;
  if (peer.sin_family == AF_UNIX) {
    ucred owner{};
    size = sizeof owner;
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &owner, &size);
    return processes.contains(owner.pid) ? std::optional(owner.pid) : std::nullopt;
  }
  for (const auto inode : sockets_on(ntohs(peer.sin_port), SocketKind::connected)) {
    for (const auto process : processes) {
      if (holds_socket(process, inode)) return process;
    }
  }
  return std::nullopt;
}

}  // namespace misfire::tracer
