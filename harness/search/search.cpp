#include "harness/search/search.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/faults/plan.hpp"
#include "harness/findings/failures.hpp"
#include "harness/findings/site.hpp"
#include "harness/history/frames.hpp"
#include "harness/search/follow_ups.hpp"
#include "harness/search/parallel.hpp"
#include "harness/search/suspects.hpp"
#include "harness/search/waves.hpp"
#include "harness/sim/random.hpp"

namespace misfire {
namespace {

Plan with(Plan plan, const Candidate& candidate) {
  plan.push_back(candidate.fault);
  return plan;
}

// The earliest plan that took the client one way, and the second faults to try after it.
struct Recovery {
  Rank rank{};
  Plan plan;
  std::vector<Candidate> candidates;
};

class Search {
 public:
  Search(Trials& trials, const Trial& root, const SearchOptions& options, Outcome& outcome)
      : trials_(trials),
        root_(root),
        own_(root.ledger.plan.size()),
        options_(options),
        outcome_(outcome),
        coverage_(outcome.coverage.emplace()) {}

  // Returns whether every finding was confirmed.
  bool run() {
    auto candidates = candidates_in(root_.ledger, classes_, options_.faults);
    if (candidates.list.empty() && !options_.faults.only.empty()) {
      outcome_.inconclusive_reasons.insert(
          {"nothing_tried",
           fmt::format("--only {} leaves no request that a chosen fault fits",
                       printable(fmt::format("{}", fmt::join(options_.faults.only, " or "))))});
    }
    coverage_.left_out = std::move(candidates.left_out);
    coverage_.search = fingerprint(candidates.list);
    const auto& shard = options_.shard;
    Waves waves(by_priority(own_share(candidates.list)));
    const auto walks = (options_.random + shard.count - 1 - shard.index) / shard.count;
    coverage_.planned = walks;
    for (const auto& wave : waves.list) {
      for (const auto& branch : wave) coverage_.planned += options_.depth * branch.size();
    }
    if (options_.on_planned) options_.on_planned(coverage_.planned);
    try {
      // One pass for each depth, so that shallow plans come first and no queue of plans builds up.
      for (std::size_t depth = 1; depth <= options_.depth; ++depth) {
        for (const auto& wave : waves.list) {
          in_parallel(wave.size(), [&](std::size_t index) {
            Rank rank{depth, 0, 0};
            descend(root_.ledger.plan, waves, wave[index], depth, rank);
            return wave[index].size();
          });
        }
        coverage_.depth = depth;
      }
      follow_up();
      in_parallel(walks, [&](std::size_t index) {
        random_walk(candidates.list, shard.index + index * shard.count);
        return 1;
      });
    } catch (const OutOfTime&) {
      note_early_end("the budget ran out");
    } catch (const Interrupted&) {
      outcome_.inconclusive_reasons.insert({"interrupted", "the search was interrupted"});
      note_early_end("interrupted");
    }
    return suspects_.report_all();
  }

 private:
  const Ledger* stacks_of_root() {
    const auto* fault_free = trials_.reference().control(Control::stacks);
    if (own_ == 0 || fault_free == nullptr) return fault_free;
    return &root_with_stacks_.emplace(trials_.run_with_stacks(root_.ledger.plan, own_).ledger);
  }

  std::string fingerprint(const std::vector<Candidate>& candidates) const {
    auto hash =
        stable_hash(fmt::format("{} {} {} {} {}", options_.identity, options_.depth,
                                options_.exhaustive, options_.random, trials_.experiment().seed));
    for (const auto& candidate : candidates) hash = stable_hash(describe(candidate.fault), hash);
    return fmt::format("{:016x}", hash);
  }

  // A family stays in one shard.
  std::vector<Candidate> own_share(std::vector<Candidate> candidates) const {
    std::map<std::size_t, std::size_t> turns;
    for (const auto& candidate : candidates) turns.emplace(candidate.family, turns.size());
    std::erase_if(candidates, [&](const Candidate& candidate) {
      return turns[candidate.family] % options_.shard.count != options_.shard.index;
    });
    return candidates;
  }

  std::vector<Candidate> by_priority(std::vector<Candidate> candidates) const {
    if (!options_.priority) return candidates;
    std::map<std::size_t, std::size_t> priorities;  // By position.
    for (const auto& one : candidates) priorities[one.position] = options_.priority(one.fault);
    std::ranges::stable_sort(candidates, std::greater(),
                             [&](const Candidate& one) { return priorities[one.position]; });
    return candidates;
  }

  // `work` returns how many plans it dealt with.
  void in_parallel(std::size_t count, const std::function<std::size_t(std::size_t)>& work) {
    for_each_index(count, options_.jobs, [&](std::size_t index) {
      const auto plans = work(index);
      const std::lock_guard lock(mutex_);
      coverage_.done += plans;
      if (options_.on_progress) options_.on_progress(coverage_.done, coverage_.planned, "plans");
    });
  }

  void note_early_end(std::string_view why) {
    coverage_.complete = false;
    coverage_.left_out.insert(fmt::format("the rest of the search: {}", why));
  }

  // Time is kept back to confirm what has been found, a tenth at least and half at most.
  Trial try_plan(const Plan& plan) {
    if (const auto& stop = trials_.experiment().stop; stop.deadline) {
      const std::lock_guard lock(mutex_);
      if (stop.time_left() <
          std::clamp(suspects_.time_to_report(), time_at_start_ / 10, time_at_start_ / 2))
        throw OutOfTime{};
    }
    return trials_.run(plan, own_);
  }

  void follow_up() {
    std::vector<std::pair<Rank, Plan>> plans;
    for (const auto& [path, recovery] : recoveries_) {
      for (const auto& candidate : recovery.candidates)
        plans.emplace_back(Rank{2, recovery.rank[1], candidate.position},
                           with(recovery.plan, candidate));
    }
    std::ranges::sort(plans, {}, &decltype(plans)::value_type::first);
    coverage_.planned += plans.size();
    in_parallel(plans.size(), [&](std::size_t index) {
      record(try_plan(plans[index].second), plans[index].first);
      return 1;
    });
  }

  void note_recovery(const Trial& trial, const Rank& rank) {
    const auto follow_up =
        is_worth_extending(trial) ? follow_up_of(trial, trials_.reference()) : std::nullopt;
    if (!follow_up) return;
    const std::lock_guard lock(mutex_);
    const auto [known, is_new] = recoveries_.try_emplace(follow_up->path);
    if (is_new || rank < known->second.rank)
      known->second = {rank, trial.ledger.plan,
                       second_faults(trial, *follow_up, classes_, options_.faults)};
  }

  void descend(const Plan& parent, Waves& waves, const Branch& branch, std::size_t levels,
               Rank& rank) {
    for (const auto& candidate : branch) {
      if (skip_if_endless(waves, candidate)) continue;
      if (parent.size() == own_) rank = {rank[0], candidate.position, 0};
      // Only a plan's last fault: a later one may bring the client back.
      if (levels == 1 && skip_if_same_as_transient(waves, candidate)) continue;
      const auto plan = with(parent, candidate);
      const auto trial = try_plan(plan);
      if (levels == 1) {
        record(trial, rank);
        // A deeper search has all of these anyway.
        if (options_.depth == 1 && candidate.standing != Standing::between)
          note_recovery(trial, rank);
        ++rank[2];
        note_if_outlasted(waves, candidate, trial);
      } else {
        Waves next(extensions(trial));
        for (const auto& wave : next.list) {
          for (const auto& deeper : wave) descend(plan, next, deeper, levels - 1, rank);
        }
      }
      if (trial.ledger.ending == Ending::over_budget && candidate.fault.times == always) {
        const std::lock_guard lock(mutex_);
        waves.endless_after.emplace(candidate.call, candidate.position);
      }
    }
  }

  bool skip_if_endless(const Waves& waves, const Candidate& candidate) {
    if (options_.exhaustive || candidate.fault.times != always) return false;
    const std::lock_guard lock(mutex_);
    const auto endless = waves.endless_after.find(candidate.call);
    const bool skips = endless != waves.endless_after.end() && endless->second < candidate.position;
    coverage_.skipped += skips ? 1 : 0;
    return skips;
  }

  bool skip_if_same_as_transient(const Waves& waves, const Candidate& candidate) {
    if (options_.exhaustive || candidate.fault.times != always) return false;
    const std::lock_guard lock(mutex_);
    if (waves.outlasted.contains(candidate.family)) return false;
    ++coverage_.skipped;
    return true;
  }

  void note_if_outlasted(Waves& waves, const Candidate& candidate, const Trial& trial) {
    if (!outlasted_last_fault(trial.ledger)) return;
    const std::lock_guard lock(mutex_);
    waves.outlasted.insert(candidate.family);
  }

  void random_walk(const std::vector<Candidate>& first, std::size_t index) {
    Random random(trials_.experiment().seed + index, "search");
    auto plan = root_.ledger.plan;
    std::optional<Trial> trial;
    for (auto length = 1 + random.below(4); length > 0; --length) {
      const auto later = trial ? extensions(*trial) : std::vector<Candidate>{};
      const auto& candidates = trial ? later : first;
      if (candidates.empty()) break;
      plan.push_back(candidates[random.below(candidates.size())].fault);
      trial = try_plan(plan);
    }
    if (trial) record(*trial, {options_.depth + 1, index, 0});
  }

  bool is_new(const Violation& violation) const {
    return root_.judgement.find(violation) == nullptr;
  }

  // A plan that already breaks something, or proves nothing, is not.
  bool is_worth_extending(const Trial& trial) const {
    return trial.ledger.inconclusive_reasons.empty() && trial.judgement.unknowns.empty() &&
           std::ranges::none_of(trial.judgement.violations,
                                [&](auto& broken) { return is_new(broken); });
  }

  std::vector<Candidate> extensions(const Trial& trial) const {
    if (!is_worth_extending(trial)) return {};
    return candidates_in(trial.ledger, classes_, options_.faults, trial.ledger.plan.size() - 1)
        .list;
  }

  void record(const Trial& trial, const Rank& rank) {
    const auto& run = trial.ledger;
    const auto& fault = run.plan.back();
    const bool is_first_fault = run.plan.size() == own_ + 1;
    const std::lock_guard lock(mutex_);
    ++coverage_.plans;
    note_secrets(trial, outcome_);
    auto& reasons = outcome_.inconclusive_reasons;
    reasons.insert(run.inconclusive_reasons.begin(), run.inconclusive_reasons.end());
    reasons.insert(trial.judgement.unknowns.begin(), trial.judgement.unknowns.end());
    outcome_.warnings.insert(trial.judgement.warnings.begin(), trial.judgement.warnings.end());
    outcome_.notes.insert(trial.judgement.notes.begin(), trial.judgement.notes.end());
    if (!trial.fired(run.plan.size() - 1)) {
      ++coverage_.never_fired;
      if (is_first_fault && run.inconclusive_reasons.empty() &&
          first_target({.on = fault.on, .match = fault.match}, run) == nullptr) {
        reasons.insert(
            {"never_fired", fmt::format("some runs never made the request {} that the fault-free "
                                        "run makes, so no fault on it "
                                        "was tried",
                                        trim(fault.on + ' ' + printable(fault.match, 60)))});
      }
      return;
    }
    if (options_.on_trial) return options_.on_trial(trial, rank);
    if (is_first_fault && rank[0] == 1) note_failure(trial, trials_.reference(), coverage_);
    bool broke = false;
    for (const auto& violation : trial.judgement.violations) {
      if (!is_new(violation)) continue;
      // A scenario that names a fault asks for it, hidden or not.
      if (violation.hidden && !options_.faults.all && !protocol_hid_a_loss(run, own_) &&
          !trials_.experiment().rules.is_strict) {
        outcome_.notes.insert(
            fmt::format("under {} on {}, data is lost that only an end marker could show",
                        fault.fault, fault.on));
        coverage_.left_out.emplace(unfair_faults);
        continue;
      }
      broke = true;
      suspects_.add(trial, violation, rank);
    }
    const auto count_in = [&](Cell& cell) {
      ++cell.tried;
      cell.broke += broke ? 1 : 0;
    };
    count_in(coverage_.grid[fault.on][fault.fault]);
    const bool came_first = run.firings.front().fault == run.plan.size() - 1;
    if (const auto* stack =
            came_first ? stack_of_first_target(run, trials_.reference()) : nullptr) {
      const auto frame = users_frames(*stack).front();
      count_in(coverage_.sites[concat({line_of(frame), " in ", frame.function})][fault.fault]);
    }
  }

  Trials& trials_;
  const Trial& root_;
  std::size_t own_;
  const SearchOptions& options_;
  std::optional<Ledger> root_with_stacks_;
  RequestClasses classes_{trials_.reference(), stacks_of_root(), options_.faults.only,
                          options_.faults.left_to_others};
  Duration time_at_start_ = std::max(Duration::zero(), trials_.experiment().stop.time_left());
  std::mutex mutex_;  // Guards everything below, and what waves learn.

  Outcome& outcome_;
  Coverage& coverage_;
  Suspects suspects_{trials_, own_, outcome_, options_.jobs, options_.on_progress};
  std::map<std::string, Recovery> recoveries_;
};

}  // namespace

void search(Trials& trials, const Trial& root, const SearchOptions& options, Outcome& outcome) {
  const auto before = outcome;
  const bool was_warm = trials.is_warm();
  const bool slowed_polls = trials.slows_polls();
  if (Search(trials, root, options, outcome).run() || !outcome.coverage->complete) return;
  const bool counts_its_polls = slowed_polls && !trials.slows_polls();
  if (!was_warm && !counts_its_polls) return;
  const auto warm = std::exchange(outcome, before);
  if (!counts_its_polls) {
    outcome.warnings.insert(
        {"not_confirmed",
         "a finding did not show from a cold start, so the search was made again with --cold"});
  }
  Search(trials, root, options, outcome).run();
  if (!outcome.coverage->complete) return void(outcome = warm);
  // A command that was seen to run twice is no accident of the copying.
  for (const auto& reason : warm.inconclusive_reasons) {
    if (reason.code == "duplicate_not_confirmed" && outcome.findings.empty())
      outcome.inconclusive_reasons.insert(reason);
  }
  outcome.secrets.insert(warm.secrets.begin(), warm.secrets.end());
}

}  // namespace misfire
