// Runs a child program on the world's clock. The clock stands still while any thread of the client
// runs. When all of them sleep, it jumps to whatever comes next: a fake's event or their deadline.
// Real time only decides when to look, and when to give up on a client that never pauses.
#include <fmt/format.h>
#include <sys/prctl.h>

#include <algorithm>

#include "harness/base/time.hpp"
#include "harness/subjects/process/clocks.hpp"
#include "harness/subjects/supervisor/filter.hpp"
#include "harness/subjects/supervisor/snapshot/snapshot.hpp"

namespace misfire {
namespace {

using namespace std::chrono_literals;
using supervisor::Unmodelled;
using RealClock = std::chrono::steady_clock;

// Few runtimes ever sleep without a deadline, and a housekeeping timer looks like a real timeout.
// So this much silence, in this many wake-ups, with nothing more to come from a fake, is a hang.
constexpr Duration horizon = 20min;
constexpr std::size_t horizon_wake_ups = 100;
constexpr std::size_t most_silent_wake_ups = 250'000;
// After this much CPU time without a pause, the clock follows CPU time until the next. Real time
// would make that depend on the load of the machine.
constexpr Duration patience_with_busy = 3s;
constexpr Duration busy_sampling = 100ms;
// The most real time that one jump waits for a peer outside.
constexpr Duration patience_with_outside = 2s;

// The time since the client was last idle.
struct BusyStretch {
  RealClock::time_point since = RealClock::now();
  RealClock::time_point sampled = since;
  std::optional<Duration> cpu;  // At the last sample.
  Duration used{};
  Duration unheard{};  // The part of `used` since it last talked to a fake.
};

class SimulatedRun {
 public:
  SimulatedRun(const Stage& stage, const std::string& scratch,
               const std::vector<std::string>& allowed, Course& course)
      : stage_(stage),
        scratch_(scratch),
        course_(course),
        tape_(course.tape),
        world_(stage.world),
        scheduler_(world_.scheduler()),
        child_(stage.child),
        guard_(world_, stage.bridge, allowed),
        supervisor_(world_, guard_, scratch) {
    stage.bridge.signal_with(
        std::bind_front(&supervisor::Supervisor::signal_child_at, &supervisor_));
    stage.bridge.record_on(&tape_);
    supervisor_.before_each_step_out([this] {
      stage_.bridge.catch_up();
      return stops_at_this_pause(/*steps_out=*/true);
    });
  }
  SimulatedRun(const SimulatedRun&) = delete;
  SimulatedRun& operator=(const SimulatedRun&) = delete;
  ~SimulatedRun() {
    stage_.bridge.signal_with(nullptr);
    stage_.bridge.record_on(nullptr);
  }

  WrittenFiles run() {
    try {
      start();
      while (!is_over() && !stage_.stop_if_spent()) step();
    } catch (const Unmodelled& what) {
      world_.record().mark_inconclusive(
          fmt::format("simulated time does not cover {}; try --clock real", what.what()));
      world_.end(Ending::over_budget, "was stopped");
    } catch (const supervisor::BadAddress&) {
      throw Uncopyable("the client died while it was being copied");
    }
    stage_.take_last_requests();
    return supervisor_.written_files();
  }

 private:
  void start() {
    if (course_.from == nullptr) {
      supervisor_.trace(child_.pid());
      return child_.release();
    }
    silence_ = course_.from->silence();
    const auto copy = course_.from->fork();
    supervisor_.adopt(copy);
    course_.from->revive(copy, supervisor_, stage_.bridge, scratch_);
  }

  bool stops_at_this_pause(bool steps_out) {
    const auto moment = tape_.moment_at(world_.ledger().calls.size(), steps_out);
    stopping_ = stopping_ || (course_.stop_at && moment >= *course_.stop_at);
    if (!stopping_) tape_.add_pause(moment, supervisor_.obstacle_to_copying());
    return stopping_;
  }

  void take_snapshot() {
    if (!tape_.gap().empty()) throw Uncopyable(tape_.gap());
    course_.snapshot = std::make_shared<supervisor::Snapshot>(supervisor_, stage_, silence_);
  }

  bool is_over() const {
    return child_.tree_ended() || background_is_done_ || course_.snapshot ||
           world_.ledger().ending != Ending::finished;
  }

  bool pump() {
    const bool stopped = supervisor_.handle_stops();
    if (course_.from != nullptr)
      child_.note_end_of_copy(supervisor_.client_status(), supervisor_.tree_ended());
    if (guard_.has_reached_outside()) tape_.stop("the client talks to an allowed address");
    const bool heard = stage_.bridge.pump();
    if (heard) busy_.unheard = {};
    const bool told = child_.pump();
    if (child_.status() && !end_of_grace_) {
      end_of_grace_ = stage_.end_of_grace();
      busy_ = {};
    }
    return told || stopped || heard;
  }

  void step() {
    const bool active = pump();
    if (child_.tree_ended()) return;
    if (const auto spin = supervisor_.take_spin_step(); spin > 0s) let_pass(spin);
    if (active) {
      backoff_ = 10us;
      outside_waited_ = {};
    } else if (is_idle()) {
      return on_idle();
    }
    if (is_over()) return;
    on_busy();
    wait(backoff_);
    backoff_ = std::min<Duration>(2 * backoff_, 1ms);
  }

  void wait(Duration timeout) {
    descriptors_.assign(1, supervisor_.descriptor());
    stage_.bridge.add_descriptors(descriptors_);
    child_.add_descriptors(descriptors_);
    wait_for(descriptors_, timeout);
  }

  bool is_idle() {
    // The keeper is about to say so.
    if (supervisor_.tree_ended() || (supervisor_.client_ended() && !child_.status())) return false;
    if (!supervisor_.idle()) return false;
    stage_.bridge.acknowledge();
    return !pump();
  }

  void on_idle() {
    busy_ = {};
    backoff_ = 10us;
    // What ends the run from here on may be in the world, where a tape does not show it.
    if (end_of_grace_) tape_.stop("the client leaves processes running");
    if (world_.now() - last_traffic() >= horizon) tape_.stop("the client is silent for long");
    if (stops_at_this_pause(/*steps_out=*/false)) return take_snapshot();
    if (waits_for_outside() || stop_if_background_is_idle() || stop_if_hung()) return;
    // Events that the client cannot notice need no new idle test between them.
    const auto deliveries = stage_.bridge.deliveries();
    while (next_due() && fire_next() && stage_.bridge.deliveries() == deliveries) {
      if (stage_.stop_if_spent() || guard_.talks_to_the_outside() || stop_if_background_is_idle())
        return;
    }
    wait(backoff_);
  }

  std::optional<Duration> next_due() const {
    const auto event = scheduler_.next_due();
    const auto deadline = supervisor_.next_deadline();
    return !event || (deadline && deadline < event) ? deadline : event;
  }

  Duration last_traffic() const { return std::max(stage_.start, world_.last_traffic()); }

  // Returns whether it was a fake's event. Those win ties.
  bool fire_next() {
    const auto due = *next_due();
    const bool is_event = scheduler_.next_due() == due;
    scheduler_.advance_towards(due);
    supervisor_.publish_time();
    if (is_event) {
      scheduler_.run_next();
    } else {
      if (silence_.since != last_traffic()) silence_ = {last_traffic()};
      ++silence_.wake_ups;
      tape_.add({Tape::Event::woke, world_.now()});
      supervisor_.fire_next();
    }
    return is_event;
  }

  // For a client that does not pause. It stops at the first thing due, so that none is overtaken.
  void let_pass(Duration span) {
    const auto until = world_.now() + span;
    if (end_of_grace_ && until > *end_of_grace_) return give_up_on_background();
    const auto recorded = tape_.events().size();
    if (next_due().value_or(Duration::max()) <= until) {
      fire_next();
    } else {
      scheduler_.advance_towards(until);
      supervisor_.publish_time();
    }
    if (tape_.events().size() == recorded) tape_.add({Tape::Event::woke, world_.now()});
  }

  void on_busy() {
    const auto now = RealClock::now();
    if (now - busy_.sampled < busy_sampling) return;
    busy_.sampled = now;
    const auto cpu = supervisor_.cpu_time();
    const auto used = std::max<Duration>(0s, cpu - std::exchange(busy_.cpu, cpu).value_or(cpu));
    busy_.used += used;
    busy_.unheard += used;
    if (end_of_grace_ && busy_.unheard > patience_with_busy) return give_up_on_background();
    const auto* fault_free = stage_.budget.fault_free();
    const auto limit = stage_.budget.limits().busy.value_or(
        fault_free == nullptr ? 30s : 10s + 4 * fault_free->real_time);
    if (busy_.unheard > limit) {
      return world_.end(Ending::over_budget,
                        "kept computing without a pause" + waiting_clause(world_));
    }
    if (now - busy_.since > 20 * limit)
      throw Unmodelled("a client that for minutes neither computes nor sleeps");
    if (busy_.used < patience_with_busy || !next_due()) return;
    stage_.warn(
        "the client computed for seconds on end, so its clock had to follow the CPU's; this run "
        "may not replay exactly");
    tape_.stop("the client computes for seconds on end");
    let_pass(used);
  }

  // A peer outside answers in real time, so a jump has to give it that time.
  bool waits_for_outside() {
    if (!guard_.talks_to_the_outside()) return false;
    const auto jump = next_due().value_or(Duration::max()) - world_.now();
    const bool stuck = !next_due() && !end_of_grace_;
    if (outside_waited_ >= std::min(jump, (stuck ? 5 : 1) * patience_with_outside)) {
      if (stuck) throw Unmodelled("a long wait on an allowed address");
      outside_waited_ = {};
      return false;
    }
    wait(1ms);
    outside_waited_ += 1ms;
    return true;
  }

  // For an idle tree. Once the client has ended, only what is due within the grace is waited for.
  bool stop_if_background_is_idle() {
    background_is_done_ = end_of_grace_ && !stage_.fake_is_due_by(*end_of_grace_) &&
                          supervisor_.next_deadline().value_or(Duration::max()) > *end_of_grace_;
    return background_is_done_;
  }

  void give_up_on_background() {
    stage_.warn("the client left a process that kept computing, and it was killed");
    background_is_done_ = true;
  }

  bool stop_if_hung() {
    const bool silent = silence_.since == last_traffic();
    if (silent && silence_.wake_ups > most_silent_wake_ups) {
      throw Unmodelled(fmt::format("{} wake-ups in a row with no request", most_silent_wake_ups));
    }
    const bool past_horizon = !end_of_grace_ && !stage_.budget.limits().time && silent &&
                              silence_.wake_ups >= horizon_wake_ups &&
                              world_.now() - silence_.since >= horizon;
    if (scheduler_.next_due() || (supervisor_.next_deadline() && !past_horizon)) return false;
    world_.end(Ending::hung, fmt::format("{}{} ({})",
                                         past_horizon ? "made no progress for " +
                                                            format_duration(horizon) + " or more"
                                                      : "hangs",
                                         waiting_clause(world_), supervisor_.describe_waits()));
    return true;
  }

  const Stage& stage_;
  const std::string& scratch_;
  Course& course_;
  Tape& tape_;
  World& world_;
  Scheduler& scheduler_;
  Child& child_;
  supervisor::Guard guard_;
  supervisor::Supervisor supervisor_;

  std::vector<pollfd> descriptors_;
  Duration backoff_ = 10us;
  BusyStretch busy_;
  Duration outside_waited_{};
  supervisor::Silence silence_{stage_.start};
  bool stopping_ = false;
  std::optional<Duration> end_of_grace_;  // Set when the client itself ends.
  bool background_is_done_ = false;
};

}  // namespace

std::vector<sock_filter> filter_for_simulated_clock() {
  return supervisor::make_filter();
}

WrittenFiles run_on_simulated_clock(const Stage& stage, const std::string& scratch,
                                    const std::vector<std::string>& allowed, Course& course) {
  // The waits between idle tests are shorter than the default slack.
  prctl(PR_SET_TIMERSLACK, 1000);
  return SimulatedRun(stage, scratch, allowed, course).run();
}

}  // namespace misfire
