#include "harness/search/shrink.hpp"

#include <algorithm>

namespace misfire {
namespace {

// Every step is strictly simpler, so shrinking ends.
std::vector<Fault> simpler_than(const Fault& fault) {
  std::vector<Fault> simpler;
  const auto add = [&](auto change) { change(simpler.emplace_back(fault)); };
  for (int times = 1; times <= 3 && (fault.times == always || times < fault.times); ++times) {
    add([&](Fault& changed) { changed.times = times; });
  }
  if (fault.nth > 1) add([](Fault& changed) { changed.nth = 1; });
  if (fault.nth > 3) add([](Fault& changed) { changed.nth /= 2; });
  for (const auto& parameter : fault.with) {
    // These two say where the fault is injected, not how.
    if (parameter.first == "at" || parameter.first == "service") continue;
    add([&](Fault& changed) { changed.with.erase(parameter.first); });
  }
  return simpler;
}

std::vector<Plan> simpler_than(const Plan& plan, std::size_t fixed) {
  std::vector<Plan> simpler;
  for (auto i = fixed; i < plan.size(); ++i) {
    auto& shorter = simpler.emplace_back(plan);
    shorter.erase(shorter.begin() + static_cast<long>(i));
  }
  // A fault on a retry may do as much to the first attempt, with no other fault to cause the retry.
  for (auto i = fixed; plan.size() > fixed + 1 && i < plan.size(); ++i) {
    auto& alone = simpler.emplace_back(plan.begin(), plan.begin() + static_cast<long>(fixed));
    alone.push_back(plan[i]);
    alone.back().nth = 1;
  }
  for (auto i = fixed; i < plan.size(); ++i) {
    for (auto& fault : simpler_than(plan[i])) simpler.emplace_back(plan)[i] = std::move(fault);
  }
  return simpler;
}

}  // namespace

Trial shrink(const Trials& trials, Trial failing, const Violation& violation, std::size_t fixed,
             std::size_t own_faults, const std::function<bool(const Trial&)>& is_alike) {
  std::vector<Plan> tried;
  for (bool progress = true; progress;) {
    progress = false;
    for (const auto& plan : simpler_than(failing.ledger.plan, fixed)) {
      if (std::ranges::find(tried, plan) != tried.end()) continue;
      tried.push_back(plan);
      auto trial = plan.empty() ? trials.judged(trials.fault_free()) : trials.run(plan, own_faults);
      const auto* found = trial.judgement.find(violation);
      if (found == nullptr || found->hidden != violation.hidden || (is_alike && !is_alike(trial)))
        continue;
      failing = std::move(trial);
      progress = true;
      break;
    }
  }
  return failing;
}

}  // namespace misfire
