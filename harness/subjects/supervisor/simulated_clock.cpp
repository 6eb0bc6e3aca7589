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
  SimulatedRun(const Stage& stage, const Launch& launch, const std::vector<std::string>& allowed)
      : stage_(stage),
        world_(stage.world),
        scheduler_(world_.scheduler()),
        guard_(world_, stage.bridge, allowed),
        child_(launch),
        supervisor_(world_, guard_, child_.pid(), launch.scratch) {}

  Exit run() {
    const auto start = RealClock::now();
    child_.release();
    try {
      while (!child_.status() && world_.ledger().ending == Ending::finished &&
             !stage_.stop_if_spent(child_))
        step();
    } catch (const Unmodelled& what) {
      world_.mark_inconclusive(
          fmt::format("simulated time does not cover {}; try --clock real", what.what()));
      world_.end(Ending::over_budget, "was stopped");
    }
    // What the client sent just before it ended still counts.
    while (child_.status() && stage_.bridge.pump() && !stage_.budget.stop_if_spent(world_))
      continue;
    world_.ledger().real_time = RealClock::now() - start;
    return Exit::of(child_);
  }

 private:
  bool pump() {
    const bool stopped = supervisor_.handle_stops();
    const bool heard = stage_.bridge.pump();
    if (heard) busy_.unheard = {};
    return child_.pump() || stopped || heard;
  }

  void step() {
    const bool active = pump();
    if (const auto spin = supervisor_.take_spin_step(); spin > 0s) let_pass(spin);
    if (child_.status()) return;
    if (active) {
      backoff_ = 10us;
      outside_waited_ = {};
    } else if (!supervisor_.client_ended() && is_idle()) {
      return on_idle();
    }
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
    if (!supervisor_.idle()) return false;
    stage_.bridge.acknowledge();
    return !pump();
  }

  void on_idle() {
    busy_ = {};
    backoff_ = 10us;
    if (waits_for_outside() || stop_if_hung()) return;
    // Events that the client cannot notice need no new idle test between them.
    const auto deliveries = stage_.bridge.deliveries();
    while (next_due() && fire_next() && stage_.bridge.deliveries() == deliveries) {
      if (stage_.stop_if_spent(child_) || guard_.talks_to_the_outside()) return;
    }
    wait(backoff_);
  }

  std::optional<Duration> next_due() const {
    const auto event = scheduler_.next_due();
    const auto deadline = supervisor_.next_deadline();
    return !event || (deadline && deadline < event) ? deadline : event;
  }

  // Returns whether it was a fake's event. Those win ties.
  bool fire_next() {
    const auto due = *next_due();
    const bool is_event = scheduler_.next_due() == due;
    scheduler_.advance_towards(due);
    supervisor_.publish_time();
    if (is_event) {
      scheduler_.run_next();
    } else {
      if (std::exchange(silent_since_, world_.last_traffic()) != world_.last_traffic())
        silent_wake_ups_ = 0;
      ++silent_wake_ups_;
      supervisor_.fire_next();
    }
    return is_event;
  }

  // For a client that does not pause. It stops at the first thing due, so that none is overtaken.
  void let_pass(Duration span) {
    const auto until = world_.now() + span;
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
    warn(
        "the client computed for seconds on end, so its clock had to follow the CPU's; this run "
        "may not replay exactly");
    let_pass(used);
  }

  // A peer outside answers in real time, so a jump has to give it that time.
  bool waits_for_outside() {
    if (!guard_.talks_to_the_outside()) return false;
    const auto jump = next_due().value_or(Duration::max()) - world_.now();
    if (outside_waited_ >=
        std::min(jump, next_due() ? patience_with_outside : 5 * patience_with_outside)) {
      if (!next_due()) throw Unmodelled("a long wait on an allowed address");
      outside_waited_ = {};
      return false;
    }
    wait(1ms);
    outside_waited_ += 1ms;
    return true;
  }

  bool stop_if_hung() {
    const bool silent = silent_since_ == world_.last_traffic();
    if (silent && silent_wake_ups_ > most_silent_wake_ups) {
      throw Unmodelled(fmt::format("{} wake-ups in a row with no request", most_silent_wake_ups));
    }
    const bool past_horizon = !stage_.budget.limits().time && silent &&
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

  void warn(std::string warning) {
    auto& warnings = world_.ledger().warnings;
    if (std::ranges::count(warnings, warning) == 0) warnings.push_back(std::move(warning));
  }

  const Stage& stage_;
  World& world_;
  Scheduler& scheduler_;
  supervisor::Guard guard_;
  Child child_;
  supervisor::Supervisor supervisor_;  // After the child, so that it lets go of the tree first.

  std::vector<pollfd> descriptors_;
  Duration backoff_ = 10us;
  BusyStretch busy_;
  Duration outside_waited_{};
  Duration silent_since_{};
  std::size_t silent_wake_ups_ = 0;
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

Exit run_on_simulated_clock(const Stage& stage, Launch launch,
                            const std::vector<std::string>& allowed) {
  // The waits between idle tests are shorter than the default slack.
  prctl(PR_SET_TIMERSLACK, 1000);
  launch.filter = supervisor::make_filter();
  seed_node(launch, stage.world.seed());
  // LeakSanitizer needs to trace the client, which can have only one tracer.
  append_to_variable(launch, "ASAN_OPTIONS", ":", "detect_leaks=0");
  return SimulatedRun(stage, launch, allowed).run();
}

}  // namespace misfire
