// The client under test, as the search sees it, and the budget that ends every run.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "harness/history/ledger.hpp"

namespace misfire {

class World;

// What a scenario may set.
struct Limits {
  std::optional<Duration> time;  // A day on the simulated clock.
  std::optional<std::size_t> requests;
  std::optional<Duration> busy;  // CPU time that a child program may use without a pause.
};

struct Interrupted : std::exception {};
struct OutOfTime : Interrupted {};

// What ends all runs early, in real time.
struct Stop {
  const std::atomic<bool>* interrupted = nullptr;
  std::optional<std::chrono::steady_clock::time_point> deadline{};

  Duration time_left() const {
    return deadline ? *deadline - std::chrono::steady_clock::now() : Duration::max();
  }
  // Throws Interrupted if the user has asked to stop, or OutOfTime.
  void check() const;
};

class Budget {
 public:
  // `fault_free` is null for the fault-free run itself.
  Budget(const Limits& limits, const Ledger* fault_free, const Stop& stop)
      : limits_(limits), fault_free_(fault_free), stop_(stop) {}

  const Limits& limits() const { return limits_; }
  const Stop& stop() const { return stop_; }
  const Ledger* fault_free() const { return fault_free_; }
  Duration time() const { return limits_.time.value_or(std::chrono::hours(24)); }

  // Ends the run and returns true if it has used up its requests or its simulated time. Throws
  // what `Stop` does.
  bool stop_if_spent(World& world) const;

 private:
  Limits limits_;
  const Ledger* fault_free_;
  Stop stop_;
};

// The run could not be made exactly. The subject has learnt why, and can make it in a new world.
struct RunAgain : std::exception {};

template <class Run>
auto until_exact(const Run& run) {
  for (;;) {
    try {
      return run();
    } catch (const RunAgain&) {
      continue;
    }
  }
}

using MakeWorld = std::function<std::unique_ptr<World>()>;

// Runs of one client that skip what an earlier run has been through. All have one seed and date.
class WarmStarts {
 public:
  struct Setup {
    MakeWorld fault_free_world;
    // For a fault-free run that started warm.
    std::function<bool(const Ledger&)> equals_cold;
    // Told at most once why runs cannot start as late as they might.
    std::function<void(const std::string&)> on_slow_start;
    bool runs_every_plan = false;  // Even one that shows the client nothing new.
  };

  virtual ~WarmStarts() = default;
  // A cold fault-free run, which the others follow up to their first fault. It comes first.
  virtual void record_fault_free(World& world, const Budget& budget) = 0;
  // Makes the further cold runs that it needs. It comes second, and may throw RunAgain.
  virtual void prepare(const Budget& budget) = 0;
  // It may need several worlds, all alike. Called from many threads.
  virtual Ledger run(const MakeWorld& make_world, const Budget& budget) = 0;
};

class ClientUnderTest {
 public:
  virtual ~ClientUnderTest() = default;
  // Runs the client to its end, or the budget's, and closes the ledger. Called from many threads.
  virtual void run(World& world, const Budget& budget) const = 0;
  virtual bool on_real_clock() const { return false; }
  // Whether a run `with_stacks` can have any.
  virtual bool tells_stacks() const { return false; }
  // Null if it has none.
  virtual std::unique_ptr<WarmStarts> warm_starts(const WarmStarts::Setup& /*setup*/) const {
    return {};
  }
};

// "waiting for the reply to ...", with a leading space, or else nothing.
std::string waiting_clause(World& world);

}  // namespace misfire
