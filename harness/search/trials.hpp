// Runs one client under plan after plan, and judges each run against the fault-free one.
#pragma once

#include <atomic>
#include <memory>

#include "harness/clients/client_under_test.hpp"
#include "harness/faults/injector.hpp"
#include "harness/judge/invariant.hpp"
#include "harness/provider/provider.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire {

struct Experiment {
  Providers providers;
  std::shared_ptr<const ClientUnderTest> subject;
  Rules rules{};
  Limits limits{};
  std::uint64_t seed = 0;
  Stop stop{};
  SecretList secrets{};  // Those that the client is given.
};

struct WarmOptions {
  bool runs_every_plan = false;
  std::function<void(const std::string&)> on_slow_start{};
};

// Safe to use from many threads, apart from the functions that turn warm starts on and off.
class Trials {
 public:
  // Makes the fault-free run.
  explicit Trials(Experiment experiment);

  const Experiment& experiment() const { return experiment_; }
  const Reference& reference() const { return reference_; }
  const Ledger& fault_free() const { return reference_.fault_free(); }
  std::size_t runs() const { return runs_; }

  // How many control runs may be made at a time.
  void set_jobs(std::size_t jobs) { jobs_ = jobs; }
  // It must come before the second fault-free run, which warm starts then follow.
  void prepare_warm_starts(WarmOptions options);
  // Makes the control runs. Later runs start warm, if that was prepared.
  void warm_up();
  bool can_warm_up() const { return warm_ != nullptr; }
  bool is_warm() const { return is_warm_; }
  // Later runs are cold, and the snapshots are gone.
  void cool_down();

  // The first `own_faults` of the plan are the scenario's. See `success_demanded`.
  Trial run(const Plan& plan, std::size_t own_faults = SIZE_MAX) const;
  // Always from a cold start.
  Trial run_with_stacks(const Plan& plan, std::size_t own_faults = SIZE_MAX) const;
  // The same run again with stacks, if it then breaks the same invariants. Otherwise `trial`.
  Trial with_stacks(Trial trial, std::size_t own_faults) const;
  // If the run's hang is in doubt, makes it again with every wake-up on time, and returns that run
  // unless it hangs too. Once a client has ended in this way, its polls are never slowed again.
  std::optional<Ledger> disprove_hang(const Ledger& run) const;
  bool slows_polls() const { return slows_polls_; }
  Trial judged(Ledger ledger, std::size_t own_faults = SIZE_MAX) const;

 private:
  Ledger first_run() const;
  std::optional<Ledger> unless_hung(Ledger on_time) const;
  Conditions paced(Conditions conditions) const;
  Ledger aim_and_execute(const Plan& plan, const Conditions& conditions) const;
  Ledger execute(const Plan& plan, const ConnectTargets& connect_targets, const Ledger* fault_free,
                 Conditions conditions, bool starts_cold = false) const;
  std::optional<Ledger> make_control(Control which) const;
  Ledger run_again() const;

  Experiment experiment_;
  mutable std::atomic<std::size_t> runs_ = 0;
  mutable std::atomic<bool> slows_polls_ = true;
  std::unique_ptr<WarmStarts> warm_;
  mutable bool has_recording_ = false;
  bool is_warm_ = false;
  std::size_t jobs_ = 1;
  Reference reference_;
};

}  // namespace misfire
