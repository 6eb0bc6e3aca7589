// Runs a child program with the world's clock tied to the wall's. This is the one place where real
// time reaches a ledger, which is why such runs do not replay exactly.
#include <fmt/format.h>

#include "harness/subjects/process/clocks.hpp"

namespace misfire {
namespace {

using namespace std::chrono_literals;

// Nobody sees a sleeping process's deadline here, so this much quiet stands for "nothing is due".
constexpr Duration quiet_means_idle = 1s;

class RealRun {
 public:
  explicit RealRun(const Stage& stage)
      : stage_(stage), world_(stage.world), scheduler_(world_.scheduler()), child_(stage.child) {}

  void run() {
    child_.release();
    while (!child_.status()) {
      if (stage_.stop_if_spent() || stop_if_tired_of_waiting()) return;
      step();
    }
    const auto end_of_grace = stage_.end_of_grace();
    for (auto last_active = world_.now(); !child_.tree_ended();) {
      if (world_.now() >= std::min(end_of_grace, last_active + quiet_means_idle)) {
        return world_.record().warn(
            "the client left processes running, and they were killed; on the real clock, misfire "
            "cannot tell whether they had more to do");
      }
      if (stage_.stop_if_spent()) return;
      if (step() || stage_.fake_is_due_by(end_of_grace) || child_.tree_is_awake())
        last_active = world_.now();
    }
    stage_.take_last_requests();
  }

 private:
  // Returns whether anything was printed, sent or received.
  bool step() {
    descriptors_.clear();
    stage_.bridge.add_descriptors(descriptors_);
    child_.add_descriptors(descriptors_);
    const auto next = scheduler_.next_due().value_or(Duration::max()) - scheduler_.now();
    wait_for(descriptors_, std::min<Duration>(next, stage_.bridge.pacing() ? 200us : 100ms));
    const Duration now = stage_.start + (std::chrono::steady_clock::now() - real_start_);
    while (scheduler_.next_due().value_or(Duration::max()) <= now) scheduler_.run_next();
    scheduler_.advance_towards(now);
    const bool printed = child_.pump();
    return stage_.bridge.pump() || printed;
  }

  // Waiting proves no hang unless the scenario has said how long is too long.
  bool stop_if_tired_of_waiting() {
    const auto* fault_free = stage_.budget.fault_free();
    const auto patience = fault_free == nullptr ? 10min : 2 * fault_free->real_time + 1min;
    if (stage_.budget.limits().time || world_.now() - stage_.start < patience) return false;
    const auto waited = fmt::format("had not ended after {}s on the real clock{}", patience / 1s,
                                    waiting_clause(world_));
    world_.record().mark_inconclusive(fmt::format(
        "the client {}. If that is a hang, set \"limits\": {{\"time\": ...}} in a scenario",
        waited));
    world_.end(Ending::over_budget, waited);
    return true;
  }

  const Stage& stage_;
  World& world_;
  Scheduler& scheduler_;
  Child& child_;
  std::chrono::steady_clock::time_point real_start_ = std::chrono::steady_clock::now();
  std::vector<pollfd> descriptors_;
};

}  // namespace

void run_on_real_clock(const Stage& stage) {
  RealRun(stage).run();
}

}  // namespace misfire
