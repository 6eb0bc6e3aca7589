// Runs a child program with the world's clock tied to the wall's. This is the one place where real
// time reaches a ledger, which is why such runs do not replay exactly.
#include <fmt/format.h>

#include "harness/clients/run/run_context.hpp"

namespace misfire {
namespace {

using namespace std::chrono_literals;

// Nobody sees a sleeping process's deadline here, so this much quiet stands for "nothing is due".
constexpr Duration quiet_means_idle = 1s;

class RealRun {
 public:
  RealRun(const RunContext& context, bool traced)
      : context_(context),
        world_(context.world),
        scheduler_(world_.scheduler()),
        child_(context.child),
        tracer_(traced ? trace_files(context) : nullptr) {}

  void run() {
    child_.release();
    while (!child_.status()) {
      if (context_.stop_if_spent() || stop_if_tired_of_waiting()) return;
      step();
    }
    const auto end_of_grace = context_.end_of_grace();
    for (auto last_active = world_.now(); !child_.tree_ended();) {
      if (world_.now() >= std::min(end_of_grace, last_active + quiet_means_idle)) {
        return world_.record().warn(
            "processes_killed",
            "the client left processes running, and they were killed; on the real clock, misfire "
            "cannot tell whether they had more to do");
      }
      if (context_.stop_if_spent()) return;
      if (step() || context_.fake_is_due_by(end_of_grace) || child_.tree_is_awake())
        last_active = world_.now();
    }
    context_.take_last_requests();
  }

  void finish() {
    if (tracer_) tracer_->finish();
  }

 private:
  // Returns whether anything was printed, sent or received.
  bool step() {
    descriptors_.clear();
    context_.bridge.add_descriptors(descriptors_);
    child_.add_descriptors(descriptors_);
    const auto next = scheduler_.next_due().value_or(Duration::max()) - scheduler_.now();
    if (tracer_) descriptors_.push_back(tracer_->descriptor());
    wait_for(descriptors_, std::min<Duration>(next, context_.bridge.pacing() ? 200us : backoff_));
    const bool stopped = tracer_ && tracer_->handle_stops();
    const Duration now = context_.start + (std::chrono::steady_clock::now() - real_start_);
    while (scheduler_.next_due().value_or(Duration::max()) <= now) scheduler_.run_next();
    scheduler_.advance_towards(now);
    const bool printed = child_.pump();
    const bool active = context_.bridge.pump() || printed;
    // Another run's thread may take the signal that tells of a stop.
    if (tracer_) backoff_ = active || stopped ? 20us : std::min<Duration>(2 * backoff_, 1ms);
    return active;
  }

  // Waiting proves no hang unless the scenario has said how long is too long.
  bool stop_if_tired_of_waiting() {
    const auto* fault_free = context_.budget.fault_free();
    const auto timeout = fault_free == nullptr ? 10min : 2 * fault_free->real_time + 1min;
    if (context_.budget.limits().time || world_.now() - context_.start < timeout) return false;
    const auto waited = fmt::format("had not ended after {}s on the real clock{}", timeout / 1s,
                                    waiting_clause(world_));
    world_.record().mark_inconclusive(
        "no_time_limit",
        fmt::format(
            "the client {}. If that is a hang, set \"limits\": {{\"time\": ...}} in a scenario",
            waited));
    world_.end(Ending::over_budget, waited);
    return true;
  }

  const RunContext& context_;
  World& world_;
  Scheduler& scheduler_;
  Child& child_;
  std::unique_ptr<FileTracer> tracer_;
  Duration backoff_ = tracer_ ? 20us : 100ms;
  std::chrono::steady_clock::time_point real_start_ = std::chrono::steady_clock::now();
  std::vector<pollfd> descriptors_;
};

}  // namespace

void run_on_real_clock(const RunContext& context, bool traced) {
  try {
    RealRun run(context, traced);
    run.run();
    run.finish();
  } catch (const files::CannotKeepPrivate& what) {
    context.stop_for(what);
  }
}

}  // namespace misfire
