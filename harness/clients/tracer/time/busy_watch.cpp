#include "harness/clients/tracer/time/busy_watch.hpp"

#include <algorithm>
#include <utility>

#include "harness/clients/tracer/thread/tracee.hpp"

namespace misfire::tracer {

using namespace std::chrono_literals;

Duration BusyWatch::add_sample(Duration cpu) {
  sampled_ = RealClock::now();
  const auto added = std::max<Duration>(0s, cpu - std::exchange(cpu_, cpu).value_or(cpu));
  used_ += added;
  used_in_silence_ += added;
  return added;
}

bool BusyWatch::is_over(const Budget& budget) const {
  const auto* fault_free = budget.fault_free();
  return is_over(
      budget.limits().busy.value_or(fault_free == nullptr ? 30s : 10s + 4 * fault_free->real_time));
}

bool BusyWatch::is_over(Duration limit) const {
  if (used_in_silence_ > limit) return true;
  if (sampled_ - since_ > 20 * limit)
    throw Unmodelled("a client that is held up for minutes in the kernel, as by a slow disk");
  return false;
}

}  // namespace misfire::tracer
