#include "harness/clients/tracer/jail/agent.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/capability.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "harness/clients/system/descriptor.hpp"

namespace misfire::tracer {
namespace {

[[noreturn]] void become_agent(void* errands) {
  bare_call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  static_cast<Errands*>(errands)->serve();
  for (;;) bare_call(SYS_exit, 0);
}

void write_setting(const char* path, const std::string& text) {
  const Descriptor file(checked(open(path, O_WRONLY | O_CLOEXEC), path));
  checked(write(file.get(), text.data(), text.size()), path);
}

void bring_up_loopback() {
  const Descriptor any(checked(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket"));
  ifreq loopback{{"lo"}, {}};
  loopback.ifr_flags = IFF_UP;
  checked(ioctl(any.get(), SIOCSIFFLAGS, &loopback), "bringing up loopback");
}

// The agent keeps what it has. Its children lose the rest at their first exec.
void bound_capabilities() {
  constexpr std::array kept{CAP_CHOWN, CAP_DAC_OVERRIDE,     CAP_FOWNER, CAP_FSETID,
                            CAP_KILL,  CAP_NET_BIND_SERVICE, CAP_NET_RAW};
  for (int capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; ++capability) {
    if (std::ranges::count(kept, capability) == 0)
      checked(prctl(PR_CAPBSET_DROP, capability), "dropping a capability");
  }
  checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
}

void lower_limit(int resource, rlim_t most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit = {std::min(limit.rlim_cur, most), std::min(limit.rlim_max, most)};
  checked(setrlimit(resource, &limit), "setrlimit");
}

}  // namespace

Agent::Agent() {
  clone_args arguments{};
  arguments.flags = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWIPC;
  pid_ = process_.start(arguments, errands_.baton(), become_agent, &errands_);
  if (pid_ < 0) throw std::system_error(-pid_, std::generic_category(), "making namespaces");
}

Agent::~Agent() {
  errands_.stop();
  while (waitpid(pid_, nullptr, __WALL) < 0 && errno == EINTR) continue;
}

void take_up_namespaces(JailUser outside, const std::string& host_name) {
  prctl(PR_SET_NAME, "misfire-agent");
  // The supervisor has heard of each child's end before the agent would.
  signal(SIGCHLD, SIG_IGN);
  write_setting("/proc/self/setgroups", "deny");
  write_setting("/proc/self/uid_map", fmt::format("0 {} 1", static_cast<uid_t>(outside.uid)));
  write_setting("/proc/self/gid_map", fmt::format("0 {} 1", static_cast<gid_t>(outside.gid)));
  checked(unshare(CLONE_NEWPID), "making a pid namespace");
  checked(sethostname(host_name.data(), std::min<std::size_t>(host_name.size(), HOST_NAME_MAX)),
          "sethostname");
  bring_up_loopback();
  bound_capabilities();
  lower_limit(RLIMIT_CORE, 0);
  // This also bounds a file that is only in memory.
  lower_limit(RLIMIT_FSIZE, 2 * jail_disk_limit);
  // Addresses would otherwise reach output, and seed hashes.
  personality(ADDR_NO_RANDOMIZE);
  umask(0);
}

}  // namespace misfire::tracer
