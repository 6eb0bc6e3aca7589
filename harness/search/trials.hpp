// Runs one client under plan after plan, and judges each run against the fault-free one.
#pragma once

#include <atomic>
#include <memory>

#include "harness/faults/injector.hpp"
#include "harness/judge/invariant.hpp"
#include "harness/service/provider.hpp"
#include "harness/service/world_view.hpp"
#include "harness/subjects/subject.hpp"

namespace misfire {

struct Experiment {
  Providers providers;
  std::shared_ptr<const Subject> subject;
  Rules rules{};
  Limits limits{};
  std::uint64_t seed = 0;
  const std::atomic<bool>* interrupted = nullptr;
};

// Safe to use from many threads.
class Trials {
 public:
  // Makes the fault-free run.
  explicit Trials(Experiment experiment);

  const Experiment& experiment() const { return experiment_; }
  const Reference& reference() const { return reference_; }
  const Ledger& fault_free() const { return reference_.fault_free(); }
  std::size_t runs() const { return runs_; }

  // The first `own_faults` of the plan are the scenario's. See `success_demanded`.
  Trial run(const Plan& plan, std::size_t own_faults = SIZE_MAX) const;
  Trial judged(Ledger ledger, std::size_t own_faults = SIZE_MAX) const;

 private:
  Ledger execute(const Plan& plan, const Aims& aims, const Ledger* fault_free,
                 const Conditions& conditions) const;
  std::optional<Ledger> make_control(Control which) const;
  Aims rehearse(const Plan& plan) const;

  Experiment experiment_;
  mutable std::atomic<std::size_t> runs_ = 0;
  Reference reference_;
};

}  // namespace misfire
