// The simulated clock, and what is due on it. Actions due at one moment run in the order in which
// they were scheduled.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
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
  // For a guest's processes, which may go on waking for ever with nothing to tell anyone.
  Ticket in_a_guest_at(Duration moment, Action action) {
    return *of_guests_.insert(at(moment, std::move(action))).first;
  }
  void cancel(const Ticket& ticket) {
    queue_.erase(ticket);
    of_guests_.erase(ticket);
  }
  bool has_only_guests_actions() const { return queue_.size() == of_guests_.size(); }

  std::optional<Duration> next_due() const {
    if (queue_.empty()) return std::nullopt;
    return queue_.begin()->first.first;
  }

  // How long until the clock must next move for an action.
  Duration wait_for_next_moment() const {
    const auto next = queue_.upper_bound({now_, UINT64_MAX});
    return next == queue_.end() ? Duration::max() : next->first.first - now_;
  }

  // Counts something, and returns how often that has been done since the clock last moved.
  std::size_t count_at_this_moment() {
    if (std::exchange(counted_at_, now_) != now_) count_ = 0;
    return ++count_;
  }

  // Moves the clock to the earliest action and runs it. There must be one.
  void run_next() {
    const auto next = queue_.extract(queue_.begin());
    of_guests_.erase(next.key());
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
  std::set<Ticket> of_guests_;
};

}  // namespace misfire
