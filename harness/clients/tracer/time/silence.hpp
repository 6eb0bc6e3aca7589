// Tells a hang from a long wait. Few runtimes ever sleep without a deadline, and a housekeeping
// timer looks like a real timeout. So a client hangs if it has only woken for its own timers, for
// long and many times over.
#pragma once

#include <fmt/format.h>

#include "harness/clients/tracer/thread/tracee.hpp"

namespace misfire::tracer {

class Silence {
 public:
  static constexpr Duration horizon = std::chrono::minutes(20);

  explicit Silence(Duration start = {}) : since_(start) {}

  // In each of these, `last_traffic` is when the client last talked to a fake.
  void note_wake_up(Duration last_traffic, bool counts) {
    if (since_ != last_traffic) *this = Silence(last_traffic);
    wake_ups_ += counts ? 1 : 0;
  }

  // Throws Unmodelled if the client wakes so often that the horizon is out of reach.
  bool is_past_horizon(Duration last_traffic, Duration now, bool wakes_on_time) const {
    if (since_ != last_traffic) return false;
    if (const auto most = wakes_on_time ? most_wake_ups_on_time : most_wake_ups; wake_ups_ > most)
      throw Unmodelled(fmt::format("{} wake-ups in a row with no request", most));
    return wake_ups_ >= fewest_wake_ups && now - since_ >= horizon;
  }

  // The least time that the next wake-up takes, if nothing more can come. A client that polls every
  // millisecond would need a million to reach the horizon.
  Duration least_step(Duration last_traffic) const {
    return since_ == last_traffic && wake_ups_ >= most_prompt_wake_ups ? std::chrono::seconds(1)
                                                                       : Duration{};
  }

 private:
  static constexpr std::size_t fewest_wake_ups = 100;
  static constexpr std::size_t most_prompt_wake_ups = 30'000;
  static constexpr std::size_t most_wake_ups = 250'000;
  // Enough to reach the horizon in steps of a millisecond.
  static constexpr std::size_t most_wake_ups_on_time = 1'250'000;

  Duration since_;
  std::size_t wake_ups_ = 0;
};

}  // namespace misfire::tracer
