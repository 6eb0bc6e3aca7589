// Runs one client under plan after plan, and judges each run against the fault-free one.
#pragma once

#include <atomic>
#include <memory>

#include "harness/faults/injector.hpp"
#include "harness/judge/invariant.hpp"
#include "harness/service/provider.hpp"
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

struct Trial {
  Ledger ledger;
  Judgement judgement;  // Empty if the ledger has inconclusive_reasons: such a run proves nothing
                        // either way.

  bool fired(std::size_t fault) const;
  bool all_fired() const;
};

// Safe to use from many threads.
class Trials {
 public:
  // Makes the fault-free run.
  explicit Trials(Experiment experiment);

  const Experiment& experiment() const { return experiment_; }
  const Ledger& fault_free() const { return fault_free_; }
  std::size_t runs() const { return runs_; }

  // The first `own_faults` of the plan are the scenario's. See `success_demanded`.
  Trial run(const Plan& plan, std::size_t own_faults = SIZE_MAX) const;
  Trial judged(Ledger ledger, std::size_t own_faults = SIZE_MAX) const;

  // Why the fault-free run cannot serve as the specification. Empty if it can.
  std::vector<std::string> unfit_reasons() const;
  // The same, given a second fault-free run.
  std::vector<std::string> disagreements(const Ledger& again) const;

 private:
  Ledger execute(const Plan& plan, const Aims& aims, const Ledger* fault_free) const;
  Aims rehearse(const Plan& plan) const;

  Experiment experiment_;
  mutable std::atomic<std::size_t> runs_ = 0;
  Ledger fault_free_;
};

}  // namespace misfire
