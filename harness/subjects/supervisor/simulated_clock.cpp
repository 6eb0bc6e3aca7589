// Runs a child program on the world's clock. The clock stands still while any thread of the client
// runs. When all of them sleep, it jumps to whatever comes next: a fake's event or their deadline.
// Real time only decides when to look, and when to give up on a client that never pauses.
#include <fmt/format.h>
#include <sys/prctl.h>

#include <algorithm>
#include <cstdlib>

#include "harness/base/files.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/subjects/process/clocks.hpp"
#include "harness/subjects/supervisor/filter.hpp"
#include "harness/subjects/supervisor/supervisor.hpp"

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
               const std::vector<std::string>& allowed)
      : stage_(stage),
        world_(stage.world),
        scheduler_(world_.scheduler()),
        child_(stage.child),
        guard_(world_, stage.bridge, allowed),
        supervisor_(world_, guard_, child_.pid(), scratch) {
    stage.bridge.signal_with(
        std::bind_front(&supervisor::Supervisor::signal_child_at, &supervisor_));
  }
  SimulatedRun(const SimulatedRun&) = delete;
  SimulatedRun& operator=(const SimulatedRun&) = delete;
  ~SimulatedRun() { stage_.bridge.signal_with(nullptr); }

  WrittenFiles run() {
    child_.release();
    try {
      while (!is_over() && !stage_.stop_if_spent()) step();
    } catch (const Unmodelled& what) {
      world_.record().mark_inconclusive(
          fmt::format("simulated time does not cover {}; try --clock real", what.what()));
      world_.end(Ending::over_budget, "was stopped");
    }
    stage_.take_last_requests();
    return supervisor_.written_files();
  }

 private:
  bool is_over() const {
    return child_.tree_ended() || background_is_done_ || world_.ledger().ending != Ending::finished;
  }

  bool pump() {
    const bool stopped = supervisor_.handle_stops();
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
      if (std::exchange(silent_since_, last_traffic()) != last_traffic()) silent_wake_ups_ = 0;
      ++silent_wake_ups_;
      supervisor_.fire_next();
    }
    return is_event;
  }

  // For a client that does not pause. It stops at the first thing due, so that none is overtaken.
  void let_pass(Duration span) {
    const auto until = world_.now() + span;
    if (end_of_grace_ && until > *end_of_grace_) return give_up_on_background();
    if (next_due().value_or(Duration::max()) <= until) {
      fire_next();
      return;
    }
    scheduler_.advance_towards(until);
    supervisor_.publish_time();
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
    const bool silent = silent_since_ == last_traffic();
    if (silent && silent_wake_ups_ > most_silent_wake_ups) {
      throw Unmodelled(fmt::format("{} wake-ups in a row with no request", most_silent_wake_ups));
    }
    const bool past_horizon = !end_of_grace_ && !stage_.budget.limits().time && silent &&
                              silent_wake_ups_ >= horizon_wake_ups &&
                              world_.now() - silent_since_ >= horizon;
    if (scheduler_.next_due() || (supervisor_.next_deadline() && !past_horizon)) return false;
    world_.end(Ending::hung, fmt::format("{}{} ({})",
                                         past_horizon ? "made no progress for " +
                                                            format_duration(horizon) + " or more"
                                                      : "hangs",
                                         waiting_clause(world_), supervisor_.describe_waits()));
    return true;
  }

  const Stage& stage_;
  World& world_;
  Scheduler& scheduler_;
  Child& child_;
  supervisor::Guard guard_;
  supervisor::Supervisor supervisor_;

  std::vector<pollfd> descriptors_;
  Duration backoff_ = 10us;
  BusyStretch busy_;
  Duration outside_waited_{};
  Duration silent_since_ = stage_.start;
  std::size_t silent_wake_ups_ = 0;
  std::optional<Duration> end_of_grace_;  // Set when the client itself ends.
  bool background_is_done_ = false;
};

void append_to_variable(Launch& launch, const std::string& name, std::string_view separator,
                        const std::string& value) {
  const auto entry = std::ranges::find_if(launch.environment,
                                          [&](auto& text) { return text.starts_with(name + '='); });
  if (entry == launch.environment.end()) return launch.environment.push_back(name + '=' + value);
  entry->append(separator).append(value);
}

// Node mixes more than getrandom into its seed, and takes no --random-seed from its environment.
void seed_node(Launch& launch, std::uint64_t seed) {
  constexpr std::string_view script = R"js(
const fs = require("node:fs");
const starts = `${__dirname}/node-starts`;
fs.appendFileSync(starts, ".");
let state = SEED ^ Math.imul(fs.statSync(starts).size, 0x85ebca6b);
Math.random = () => {
  state = (state + 0x9e3779b9) | 0;
  let bits = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
  bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
  return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
};
)js";
  const auto path = launch.scratch + "/seed.cjs";
  write_file(path, replace_all(script, "SEED", std::to_string(Random(seed, "node").next() >> 33)));
  append_to_variable(
      launch, "NODE_OPTIONS", " ",
      fmt::format("--require \"{}\"", replace_all(replace_all(path, "\\", "\\\\"), "\"", "\\\"")));
}

}  // namespace

void prepare_for_simulated_clock(Launch& launch, std::uint64_t seed) {
  launch.filter = supervisor::make_filter();
  seed_node(launch, seed);
  // LeakSanitizer needs to trace the client, which can have only one tracer.
  append_to_variable(launch, "ASAN_OPTIONS", ":", "detect_leaks=0");
}

WrittenFiles run_on_simulated_clock(const Stage& stage, const std::string& scratch,
                                    const std::vector<std::string>& allowed) {
  // The waits between idle tests are shorter than the default slack.
  prctl(PR_SET_TIMERSLACK, 1000);
  return SimulatedRun(stage, scratch, allowed).run();
}

}  // namespace misfire
