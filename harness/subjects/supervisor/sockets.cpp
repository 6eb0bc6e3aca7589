#include "harness/subjects/supervisor/sockets.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <filesystem>
#include <sstream>

#include "harness/base/strings.hpp"
#include "harness/subjects/process/proc_files.hpp"

namespace misfire::supervisor {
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

}  // namespace

std::vector<ino_t> sockets_on(std::uint16_t port, SocketKind kind) {
  std::vector<ino_t> inodes;
  const bool stream = kind != SocketKind::datagram;
  const auto local_end = fmt::format(":{:04X}", port);
  for (const char* version : {"", "6"}) {
    const auto table = read_proc(fmt::format("/proc/net/{}{}", stream ? "tcp" : "udp", version));
    for (const auto line : split(table, '\n')) {
      if (!contains(line, local_end)) continue;
      std::istringstream fields{std::string(line)};
      std::string local;
      std::string state;
      std::string unused;
      ino_t inode = 0;
      fields >> unused >> local >> unused >> state >> unused >> unused >> unused >> unused >>
          unused >> inode;
      const bool listens = stream && state == "0A";
      if (local.ends_with(local_end) && listens == (kind == SocketKind::listening))
        inodes.push_back(inode);
    }
  }
  return inodes;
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

}  // namespace misfire::supervisor
