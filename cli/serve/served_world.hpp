// One isolated world behind `misfire serve`, with sockets of its own.
#pragma once

#include <memory>
#include <optional>

#include "harness/clients/bridge/bridge.hpp"
#include "harness/clients/system/scratch.hpp"
#include "harness/findings/outcome.hpp"
#include "scenarios/format/read_fault.hpp"
#include "scenarios/format/scenario.hpp"

namespace misfire {

class ServedWorld {
 public:
  // With `manual_clock`, time moves only at `advance`. Otherwise it also follows the real clock.
  ServedWorld(Scenario scenario, bool manual_clock);

  const PlanReader& plan_reader() const { return setting_->plan_reader; }
  World& world() { return *world_; }
  Bridge& bridge() { return bridge_; }
  // Those that lead a client to the fakes, and the scenario's own.
  const Fields& variables() const { return variables_; }

  // Catches up with the real clock and serves the sockets. Returns how long that can wait.
  Duration pump();
  void advance(Duration span);
  // Starts over at the same addresses, with the scenario's faults.
  void reset();
  // Starts over at the same addresses as another scenario, with no fault-free run.
  void become(Scenario scenario, bool manual_clock);
  // Keeps the run so far as the fault-free one, and starts over. Throws InputError if it is unfit.
  void keep_as_fault_free(std::vector<Claim> claims);
  // Without a fault-free run, only the invariants that need none are checked.
  Outcome verdict(std::vector<Claim> claims);
  std::vector<std::string> checked_invariants() const;
  // Those of the scenario, of the fault-free run and of this run so far.
  Secrets secrets() const;

 private:
  // A world refers to its providers, so they stay in one place until it is gone.
  struct Setting {
    explicit Setting(Scenario wanted);
    std::unique_ptr<World> make_world() const;

    Scenario scenario;
    PlanReader plan_reader{scenario.world.providers};
  };

  void move_to(std::unique_ptr<World> fresh);
  void run_until(Duration moment);
  Ledger ledger_with(std::vector<Claim> claims);

  std::unique_ptr<const Setting> setting_;
  bool manual_clock_;
  std::unique_ptr<World> world_;
  Scratch scratch_;
  Bridge bridge_;
  Fields variables_;
  std::chrono::steady_clock::time_point zero_ = std::chrono::steady_clock::now();
  std::optional<Reference> fault_free_;
};

}  // namespace misfire
