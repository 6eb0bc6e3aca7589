#include "harness/clients/system/cores.hpp"

#include <algorithm>

namespace misfire {

namespace {

void set_policy(pid_t thread, int policy) {
  const sched_param no_priority{};
  sched_setscheduler(thread, policy, &no_priority);
}

}  // namespace

Cores::Cores() {
  sched_getaffinity(0, sizeof all_, &all_);
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &all_)) leases_[core] = 0;
  }
}

Cores::Lease::Lease(Cores& cores) : cores_(cores) {
  const std::lock_guard lock(cores.mutex_);
  cores.have_all_been_busy_ |= ++cores.runs_ == cores.leases_.size();
  if (!cores.have_all_been_busy_) return;
  auto& [core, leases] = *std::ranges::min_element(cores.leases_, {}, [&](const auto& entry) {
    return std::pair(entry.second, entry.first != sched_getcpu());
  });
  ++leases;
  core_ = core;
  cpu_set_t one{};
  CPU_SET(core, &one);
  sched_setaffinity(0, sizeof one, &one);
  // A thread that wakes another then goes on, as it would with a second core.
  if (policy_ == SCHED_OTHER) set_policy(0, SCHED_BATCH);
}

Cores::Lease::~Lease() {
  const std::lock_guard lock(cores_.mutex_);
  --cores_.runs_;
  if (!core_) return;
  --cores_.leases_[*core_];
  sched_setaffinity(0, sizeof cores_.all_, &cores_.all_);
  set_policy(0, policy_);
}

void share_cores_with(pid_t process) {
  cpu_set_t own{};
  if (sched_getaffinity(0, sizeof own, &own) == 0) sched_setaffinity(process, sizeof own, &own);
  set_policy(process, sched_getscheduler(0));
}

}  // namespace misfire
