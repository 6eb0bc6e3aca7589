#include "harness/clients/tracer/network/guard.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>

#include "harness/clients/tracer/network/sockets.hpp"

namespace misfire::tracer {
namespace {

constexpr std::uint16_t dns_port = 53;
constexpr std::size_t most_named = 20;

bool is_datagram(const Syscall& call) {
  std::array<char, 32> protocol{};
  const auto path = call.tracee().proc(fmt::format("fd/{}", call.int_argument(0)));
  getxattr(path.c_str(), "system.sockprotoname", protocol.data(), protocol.size() - 1);
  return std::string_view(protocol.data()).starts_with("UDP");
}

// Once between two requests, or a client that keeps trying would fill the timeline.
void note_refusal(World& world, const Address& address) {
  const auto& notes = world.ledger().notes;
  const auto& calls = world.ledger().calls;
  const bool repeats = !notes.empty() && notes.back().actor == "guard" &&
                       (calls.empty() || calls.back().asked.order < notes.back().stamp.order);
  if (!repeats) world.record().note("guard", "refused " + address.text());
}

}  // namespace

Guard::Guard(World& world, Bridge& bridge, const std::vector<std::string>& allowed)
    : world_(world), bridge_(bridge) {
  bridge.open_ports_for_names();
  for (const auto& [server, listener, opened_as, ssh_host] : bridge.endpoints()) {
    if (opened_as) continue;
    fakes_.emplace_back(listener.path().empty() ? Address{"127.0.0.1", listener.port()}
                                                : resolve_allowed(listener.url()).front(),
                        &server);
  }
  for (const auto& text : allowed) {
    for (auto& address : resolve_allowed(text)) allowed_.insert(std::move(address));
  }
}

bool Guard::enter(Syscall& call) {
  switch (call.number()) {
    case SYS_bind:
    case SYS_listen:
      own_inodes_.insert(call.tracee().inode_of(call.argument(0)));
      return call.number() == SYS_bind;
    case SYS_connect:
      if (redirect_to_opened_port(call)) return true;
      check(call, call.argument(1), call.argument(2));
      break;
    case SYS_sendto:
      check(call, call.argument(4), call.argument(5));
      break;
    case SYS_sendmsg:
      check_message(call, call.argument(1));
      break;
    case SYS_sendmmsg:
      for (Word i = 0; i < std::min<Word>(call.argument(2), UIO_MAXIOV); ++i) {
        check_message(call, call.argument(1) + i * sizeof(mmsghdr));
      }
      break;
    default:
      break;
  }
  return false;
}

void Guard::leave(const Syscall& exit) {
  if (exit.number() != SYS_bind || exit.result() != 0) return;
  const auto address = read_address(exit.tracee(), exit.argument(1), exit.argument(2));
  if (address && !address->port) own_unix_sockets_.insert(*address);
}

bool Guard::redirect_to_opened_port(Syscall& call) {
  const auto address = read_address(call.tracee(), call.argument(1), call.argument(2));
  if (!address || !address->is_loopback()) return false;
  const auto opened = [&]() -> const Bridge::Endpoint* {
    if (const auto* named = bridge_.endpoint_of_name_at(address->host, *address->port))
      return named;
    const auto& all = bridge_.endpoints();
    const auto found = std::ranges::find(all, address->port, &Bridge::Endpoint::opened_as);
    return found == all.end() ? nullptr : &*found;
  };
  if (opened() == nullptr || is_datagram(call)) return false;
  bridge_.catch_up();
  const auto* endpoint = opened();
  if (endpoint == nullptr || bridge_.admit(endpoint->server) != Admission::admitted) {
    call.answer(-ECONNREFUSED);
  } else {
    replace_address(call, {"127.0.0.1", endpoint->listener.port()});
  }
  return true;
}

void Guard::check_message(Syscall& call, Word header) {
  const auto message = call.tracee().read<msghdr>(header);
  check(call, reinterpret_cast<Word>(message.msg_name), message.msg_namelen);
}

void Guard::check(Syscall& call, Word pointer, Word size) {
  const auto address = read_address(call.tracee(), pointer, size);
  if (const int error = address ? decide(call, *address) : 0) call.answer(-error);
}

int Guard::decide(const Syscall& call, const Address& address) {
  const bool datagram = address.port && is_datagram(call);
  for (const auto& [fake, server] : fakes_) {
    if (address == fake && !datagram) {
      // Or the answer would depend on how far the client has run ahead of the fakes.
      bridge_.catch_up();
      const auto admission = bridge_.admit(*server);
      if (admission == Admission::admitted) return 0;
      return admission == Admission::no_socket_file ? ENOENT : ECONNREFUSED;
    }
    // "localhost" also tries ::1.
    if (address.is_loopback() && address.port == fake.port) return ECONNREFUSED;
  }
  if (allowed_.contains(address)) {
    outside_.add(call.tracee(), call.argument(0));
    return 0;
  }
  if (in_own_tree(address, !datagram)) return 0;
  if (address.is_loopback() && bridge_.has_opened(*address.port)) return ECONNREFUSED;
  // libc looks for several services that are seldom there, and asks for routes with a UDP connect
  // that sends nothing. Neither is worth a line in the report.
  if (address.host.starts_with('/') && access(address.host.c_str(), F_OK) != 0) return ENOENT;
  const bool only_routing = datagram && call.number() == SYS_connect && address.port != dns_port;
  if (!only_routing) note_refusal(world_, address);
  if (!only_routing && refused_.size() < most_named && refused_.insert(address).second) {
    world_.ledger().warnings.push_back(
        {"connection_refused",
         fmt::format(
             "refused a connection to {}{}, which is not one of the fakes; --allow {} permits it{}",
             address.text(), address.port == dns_port ? " (a DNS lookup)" : "", address.text(),
             address.port == dns_port ? ", and world.hosts leads a name to a fake" : "")});
  }
  return ECONNREFUSED;
}

bool Guard::in_own_tree(const Address& address, bool stream) const {
  if (!address.port) return own_unix_sockets_.contains(address);
  if (!address.is_loopback() || own_inodes_.empty()) return false;
  const auto receivers =
      sockets_on(*address.port, stream ? SocketKind::listening : SocketKind::datagram);
  return !receivers.empty() &&
         std::ranges::all_of(receivers, [&](ino_t inode) { return own_inodes_.contains(inode); });
}

}  // namespace misfire::tracer
