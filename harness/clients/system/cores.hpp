// Gives each run a core of its own, once there are as many runs at a time as cores. A client and
// its supervisor wake each other thousands of times a second, and the kernel answers that by moving
// several runs to one core while another idles.
#pragma once

#include <sched.h>
#include <sys/types.h>

#include <map>
#include <mutex>
#include <optional>

namespace misfire {

// Safe to use from many threads.
class Cores {
 public:
  // Those that the calling thread may run on.
  Cores();

  const cpu_set_t& all() const { return all_; }

  // Keeps the calling thread on one core for as long as it lives.
  class Lease {
   public:
    explicit Lease(Cores& cores);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

   private:
    Cores& cores_;
    std::optional<int> core_;
    int policy_ = sched_getscheduler(0);
  };

 private:
  cpu_set_t all_{};
  std::mutex mutex_;           // Guards what is below.
  std::map<int, int> leases_;  // By core.
  std::size_t runs_ = 0;
  bool have_all_been_busy_ = false;
};

// Lets a process that has one thread run wherever the calling thread may.
void share_cores_with(pid_t process);

}  // namespace misfire
