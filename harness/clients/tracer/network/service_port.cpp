#include "harness/clients/tracer/network/service_port.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>

#include "harness/base/strings.hpp"
#include "harness/clients/process/program.hpp"
#include "harness/clients/system/proc_files.hpp"
#include "harness/clients/tracer/network/sockets.hpp"

namespace misfire::tracer {
namespace {

// A server that runs commands for anyone must not be open to the network while it is tested.
std::string loopback_for(const Syscall& call) {
  if (call.tracee().read<sa_family_t>(call.argument(1)) == AF_INET) return "127.0.0.1";
  const bool has_ipv6 = contains(read_proc("/proc/net/if_inet6"), std::string(31, '0') + '1');
  return has_ipv6 ? "::1" : "::ffff:127.0.0.1";
}

}  // namespace

bool ServicePort::enter(Syscall& call) {
  if (call.number() != SYS_bind && call.number() != SYS_listen) return false;
  const auto inode = call.tracee().inode_of(call.argument(0));
  if (call.number() == SYS_bind) {
    const auto wanted = read_address(call.tracee(), call.argument(1), call.argument(2));
    if (!wanted) return false;
    bound_[inode] = *wanted;
    if (wanted->port != service_port) return false;
    bound_[inode].host = loopback_for(call);
    replace_address(call, {bound_[inode].host, 0});
    return true;
  }
  const auto& address = bound_[inode];
  if (address.port != service_port) {
    if (!address.host.empty()) others_.insert(address.text());
    return false;
  }
  listeners_[inode] = {address.host, 0};
  // misfire's connect must never wait for a server that is itself waiting for misfire.
  call.set_argument(1, SOMAXCONN);
  return true;
}

void ServicePort::reset(Listeners listeners) {
  *this = {};
  listeners_ = std::move(listeners);
}

std::string ServicePort::address() const {
  for (const auto& [inode, address] : listeners_) {
    if (const auto port = listening_port_of(inode, contains(address.host, ":")))
      return Address{address.host, port}.text();
  }
  return "";
}

}  // namespace misfire::tracer
