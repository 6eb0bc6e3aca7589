// Measures a client that does not pause. It counts CPU time, because real time would make the
// result depend on the load of the machine.
#pragma once

#include <chrono>
#include <optional>

#include "harness/clients/client_under_test.hpp"

namespace misfire::tracer {

// After this much CPU time without a pause, the simulated clock follows CPU time until the next.
inline constexpr Duration busy_timeout = std::chrono::seconds(3);

// One of these covers the time since the client was last idle.
class BusyWatch {
 public:
  bool wants_a_sample() const { return RealClock::now() - sampled_ >= between_samples; }
  // `cpu` is all that the tree has used so far. Returns how much of it is new.
  Duration add_sample(Duration cpu);
  void note_traffic() { used_in_silence_ = {}; }

  Duration used() const { return used_; }
  // The part of that since the client last talked to a fake.
  Duration used_in_silence() const { return used_in_silence_; }
  // Whether that is more than `budget` allows. Throws Unmodelled if the client is stuck instead.
  bool is_over(const Budget& budget) const;
  bool is_over(Duration limit) const;

 private:
  using RealClock = std::chrono::steady_clock;
  static constexpr Duration between_samples = std::chrono::milliseconds(100);

  RealClock::time_point since_ = RealClock::now();
  RealClock::time_point sampled_ = since_;
  std::optional<Duration> cpu_;
  Duration used_{};
  Duration used_in_silence_{};
};

}  // namespace misfire::tracer
