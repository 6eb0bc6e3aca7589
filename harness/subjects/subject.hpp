// The client under test, as the search sees it, and the budget that ends every run.
#pragma once

#include <atomic>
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

class Budget {
 public:
  // `fault_free` is null for the fault-free run itself.
  Budget(const Limits& limits, const Ledger* fault_free, const std::atomic<bool>* interrupted)
      : limits_(limits), fault_free_(fault_free), interrupted_(interrupted) {}

  const Limits& limits() const { return limits_; }
  const Ledger* fault_free() const { return fault_free_; }
  Duration time() const { return limits_.time.value_or(std::chrono::hours(24)); }

  // Ends the run and returns true if it has used up its requests or its simulated time. Throws
  // Interrupted if the user has asked to stop.
  bool stop_if_spent(World& world) const;

 private:
  Limits limits_;
  const Ledger* fault_free_;
  const std::atomic<bool>* interrupted_;
};

struct Interrupted : std::exception {};

class Subject {
 public:
  virtual ~Subject() = default;
  // Runs the client to its end, or the budget's, and closes the ledger. Called from many threads.
  virtual void run(World& world, const Budget& budget) const = 0;
  virtual bool uses_real_sockets() const { return false; }
  virtual bool on_real_clock() const { return false; }
};

// "waiting for the reply to ...", with a leading space, or else nothing.
std::string waiting_clause(World& world);

}  // namespace misfire
