// The simulated clock, and what is due on it. Actions due at one moment run in the order in which
// they were scheduled.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "misfire/duration.hpp"

namespace misfire {

class Scheduler {
 public:
  using Action = std::function<void()>;
  // A default ticket names no action, so cancelling it is harmless.
  using Ticket = std::pair<Duration, std::uint64_t>;

  explicit Scheduler(Duration start = {}) : now_(start) {}

  Duration now() const { return now_; }

  Ticket at(Duration moment, Action action) {
    const Ticket ticket{std::max(moment, now_), ++issued_};
    queue_.emplace(ticket, std::move(action));
    return ticket;
  }
  Ticket after(Duration delay, Action action) { return at(now_ + delay, std::move(action)); }
  Ticket soon(Action action) { return at(now_, std::move(action)); }
  void cancel(const Ticket& ticket) { queue_.erase(ticket); }

  std::optional<Duration> next_due() const {
    if (queue_.empty()) return std::nullopt;
    return queue_.begin()->first.first;
  }

  // Counts something, and returns how often that has been done since the clock last moved.
  std::size_t count_at_this_moment() {
    if (std::exchange(counted_at_, now_) != now_) count_ = 0;
    return ++count_;
  }

  // Moves the clock to the earliest action and runs it. There must be one.
  void run_next() {
    const auto next = queue_.extract(queue_.begin());
    now_ = next.key().first;
    next.mapped()();
  }

  // Lets time pass, but never beyond an action that is still to run.
  void advance_towards(Duration moment) {
    now_ = std::max(now_, std::min(moment, next_due().value_or(moment)));
  }

 private:
  Duration now_;
  std::uint64_t issued_ = 0;
  Duration counted_at_{};
  std::size_t count_ = 0;
  std::map<Ticket, Action> queue_;
};

}  // namespace misfire
