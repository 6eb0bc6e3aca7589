#include "harness/search/search.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/faults/plan.hpp"
#include "harness/search/equal_plans.hpp"
#include "harness/search/parallel.hpp"
#include "harness/search/shrink.hpp"
#include "harness/sim/random.hpp"

namespace misfire {
namespace {

// Candidates that one worker takes in order. A wave's persistent faults at one address share a
// branch, so that a client which retries for ever pays for that only once.
using Branch = std::vector<Candidate>;

// All that can extend one plan. Passing and persistent faults come in waves, one after the other,
// because what each shows decides which later ones run.
struct Fork {
  std::vector<std::vector<Branch>> waves;
  std::set<std::size_t> outlasted;                   // Families.
  std::map<std::size_t, std::size_t> endless_after;  // By call: the position that ran over budget.

  explicit Fork(std::vector<Candidate> candidates) {
    std::map<std::size_t, std::size_t> branch_at;
    bool was_persistent = false;
    for (auto& candidate : candidates) {
      const bool persistent = candidate.fault.times == always;
      if (std::exchange(was_persistent, persistent) != persistent || waves.empty()) {
        waves.emplace_back();
        branch_at.clear();
      }
      auto& wave = waves.back();
      const auto [entry, added] =
          branch_at.emplace(persistent ? candidate.call : candidate.position, wave.size());
      (added ? wave.emplace_back() : wave[entry->second]).push_back(std::move(candidate));
    }
  }
};

std::string cause_of(const Plan& plan, bool hidden) {
  return (plan.empty() ? "" : plan.back().on) + (hidden ? " (hidden)" : "");
}

// A plan under way: the root's faults and those that the search has added.
struct Path {
  Plan plan;
  bool hidden = false;

  Path with(const Candidate& candidate) const {
    Path longer{plan, hidden || candidate.fairness == Fairness::hidden};
    longer.plan.push_back(candidate.fault);
    return longer;
  }
};

// The earliest plan that broke one invariant for one cause, and how many others did.
struct Suspect {
  Rank rank;
  Trial trial;
  bool hidden = false;
  std::size_t plans = 0;
  std::set<std::string> reached_by{};
};

struct OutOfTime : std::exception {};

class Search {
 public:
  Search(const Trials& trials, const Trial& root, const SearchOptions& options, Outcome& outcome)
      : trials_(trials),
        root_(root),
        own_(root.ledger.plan.size()),
        options_(options),
        outcome_(outcome),
        coverage_(outcome.coverage.emplace()) {}

  // Returns whether every finding was confirmed.
  bool run() {
    auto candidates = candidates_in(root_.ledger, options_.faults);
    coverage_.left_out = std::move(candidates.left_out);
    coverage_.search = fingerprint(candidates.list);
    const auto& shard = options_.shard;
    Fork fork(own_share(without_equals(candidates.list, options_.depth > 0 && shard.index == 0)));
    const auto walks = (options_.random + shard.count - 1 - shard.index) / shard.count;
    total_ = walks;
    for (const auto& wave : fork.waves) total_ += options_.depth * wave.size();
    try {
      // One pass for each depth, so that shallow plans come first and no queue of plans builds up.
      for (std::size_t depth = 1; depth <= options_.depth; ++depth) {
        for (const auto& wave : fork.waves) {
          in_parallel(wave.size(), [&](std::size_t index) {
            Rank rank{depth, 0, 0};
            descend({root_.ledger.plan}, fork, wave[index], depth, rank);
          });
        }
        coverage_.depth = depth;
      }
      in_parallel(walks, [&](std::size_t index) {
        wander(candidates.list, shard.index + index * shard.count);
      });
    } catch (const Interrupted&) {
      outcome_.inconclusive_reasons.insert("the search was interrupted");
      note_early_end("interrupted");
    } catch (const OutOfTime&) {
      note_early_end("the budget ran out");
    }
    // One at a time: a finding must not be the work of two clients that share a file.
    bool confirmed = true;
    for (const auto& [key, suspect] : suspects_)
      confirmed = report(key.first, suspect) && confirmed;
    sort_findings(outcome_.findings);
    return confirmed;
  }

 private:
  std::string fingerprint(const std::vector<Candidate>& candidates) const {
    auto hash =
        stable_hash(fmt::format("{} {} {} {} {}", options_.identity, options_.depth,
                                options_.exhaustive, options_.random, trials_.experiment().seed));
    for (const auto& candidate : candidates) hash = stable_hash(describe(candidate.fault), hash);
    return fmt::format("{:016x}", hash);
  }

  std::vector<Candidate> without_equals(std::vector<Candidate> candidates, bool counts) {
    const auto removed = options_.exhaustive ? 0 : remove_equals(candidates, trials_.experiment());
    const std::lock_guard lock(mutex_);
    coverage_.skipped += counts ? removed : 0;
    return candidates;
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

  void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) {
    for_each_index(count, options_.jobs, [&](std::size_t index) {
      work(index);
      const std::lock_guard lock(mutex_);
      ++done_;
      if (options_.on_progress) options_.on_progress(done_, total_);
    });
  }

  void note_early_end(std::string_view why) {
    coverage_.complete = false;
    coverage_.left_out.insert(
        fmt::format("the rest of the search: {} with {} of {} branches done", why, done_, total_));
  }

  Trial try_plan(const Plan& plan) const {
    if (options_.out_of_time && options_.out_of_time()) throw OutOfTime{};
    return trials_.run(plan, own_);
  }

  void descend(const Path& parent, Fork& fork, const Branch& branch, std::size_t levels,
               Rank& rank) {
    for (const auto& candidate : branch) {
      if (known_endless(fork, candidate)) return;
      if (parent.plan.size() == own_) rank = {rank[0], candidate.position, 0};
      // Only a plan's last fault: a later one may bring the client back.
      if (levels == 1 && skip_if_same_as_passing(fork, candidate)) continue;
      const auto path = parent.with(candidate);
      const auto trial = try_plan(path.plan);
      if (levels == 1) {
        record(path, trial, rank);
        ++rank[2];
        note_if_outlasted(fork, candidate, trial);
      } else {
        Fork next(without_equals(extensions(trial), levels == 2));
        for (const auto& wave : next.waves) {
          for (const auto& deeper : wave) descend(path, next, deeper, levels - 1, rank);
        }
      }
      if (trial.ledger.ending == Ending::over_budget && candidate.fault.times == always) {
        const std::lock_guard lock(mutex_);
        fork.endless_after.emplace(candidate.call, candidate.position);
      }
    }
  }

  bool known_endless(const Fork& fork, const Candidate& candidate) {
    if (candidate.fault.times != always) return false;
    const std::lock_guard lock(mutex_);
    const auto endless = fork.endless_after.find(candidate.call);
    return endless != fork.endless_after.end() && endless->second < candidate.position;
  }

  bool skip_if_same_as_passing(const Fork& fork, const Candidate& candidate) {
    if (options_.exhaustive || candidate.fault.times != always) return false;
    const std::lock_guard lock(mutex_);
    if (fork.outlasted.contains(candidate.family)) return false;
    ++coverage_.skipped;
    return true;
  }

  void note_if_outlasted(Fork& fork, const Candidate& candidate, const Trial& trial) {
    if (!outlasted_last_fault(trial.ledger)) return;
    const std::lock_guard lock(mutex_);
    fork.outlasted.insert(candidate.family);
  }

  void wander(const std::vector<Candidate>& first, std::size_t index) {
    Random random(trials_.experiment().seed + index, "search");
    Path path{root_.ledger.plan};
    std::optional<Trial> trial;
    for (auto length = 1 + random.below(4); length > 0; --length) {
      const auto later = trial ? extensions(*trial) : std::vector<Candidate>{};
      const auto& candidates = trial ? later : first;
      if (candidates.empty()) break;
      path = path.with(candidates[random.below(candidates.size())]);
      trial = try_plan(path.plan);
    }
    if (trial) record(path, *trial, {options_.depth + 1, index, 0});
  }

  bool is_new(const Violation& violation) const {
    return root_.judgement.find(violation.invariant) == nullptr;
  }

  // A plan that already breaks something, or proves nothing, is not worth extending.
  std::vector<Candidate> extensions(const Trial& trial) const {
    if (!trial.ledger.inconclusive_reasons.empty() ||
        std::ranges::any_of(trial.judgement.violations,
                            [&](auto& broken) { return is_new(broken); })) {
      return {};
    }
    return candidates_in(trial.ledger, options_.faults, trial.ledger.plan.size() - 1).list;
  }

  void record(const Path& path, const Trial& trial, const Rank& rank) {
    const auto& fault = path.plan.back();
    const std::lock_guard lock(mutex_);
    ++coverage_.plans;
    outcome_.inconclusive_reasons.insert(trial.ledger.inconclusive_reasons.begin(),
                                         trial.ledger.inconclusive_reasons.end());
    outcome_.warnings.insert(trial.judgement.warnings.begin(), trial.judgement.warnings.end());
    if (!trial.fired(path.plan.size() - 1)) {
      ++coverage_.never_fired;
      return;
    }
    auto& cell = coverage_.grid[fault.on][fault.fault];
    ++cell.tried;
    bool broke = false;
    for (const auto& violation : trial.judgement.violations) {
      if (!is_new(violation)) continue;
      if (violation.hidden && !options_.faults.all) {
        coverage_.left_out.emplace(unfair_faults);
        continue;
      }
      broke = true;
      const bool hidden = path.hidden || violation.hidden;
      const std::pair key(violation.invariant, cause_of(path.plan, hidden));
      auto& suspect = suspects_[key];
      if (suspect.plans++ == 0 || rank < suspect.rank) {
        suspect.rank = rank;
        suspect.trial = trial;
        suspect.hidden = hidden;
      }
      const bool after_effect = fault.fault == "error" && setting<bool>(fault, "after_effect");
      suspect.reached_by.insert(after_effect ? "error after effect" : fault.fault);
    }
    cell.broke += broke ? 1 : 0;
  }

  bool report(const std::string& invariant, const Suspect& suspect) {
    auto smallest = suspect.trial;
    bool confirmed = false;
    try {
      smallest = shrink(trials_, smallest, invariant, own_, own_);
      // Threads and the real clock can make a true finding come and go.
      for (int attempt = 0; attempt < 3 && !confirmed; ++attempt) {
        confirmed = trials_.run(smallest.ledger.plan, own_).judgement.find(invariant) != nullptr;
      }
    } catch (const Interrupted&) {
      confirmed = true;
      outcome_.warnings.insert("findings were not shrunk or replayed after the interruption");
    }
    auto finding = make_finding(trials_.experiment().rules, smallest.ledger,
                                *smallest.judgement.find(invariant), own_);
    finding.cause = cause_of(finding.faults, suspect.hidden);
    finding.rank = suspect.rank;
    finding.violation.hidden = suspect.hidden;
    finding.plans = suspect.plans;
    finding.reached_by = suspect.reached_by;
    if (confirmed) {
      merge_finding(outcome_.findings, std::move(finding));
    } else {
      outcome_.inconclusive_reasons.insert(
          fmt::format("{} broke once under {}, but not in three replays: {}", invariant,
                      describe(finding.faults), finding.violation.message));
    }
    return confirmed;
  }

  const Trials& trials_;
  const Trial& root_;
  std::size_t own_;
  const SearchOptions& options_;
  std::mutex mutex_;  // Guards everything below, and what a fork learns.
  std::size_t done_ = 0;
  std::size_t total_ = 0;
  Outcome& outcome_;
  Coverage& coverage_;
  std::map<std::pair<std::string, std::string>, Suspect> suspects_;
};

}  // namespace

void search(const Trials& trials, const Trial& root, const SearchOptions& options,
            Outcome& outcome) {
  const auto before = outcome;
  if (Search(trials, root, options, outcome).run() || options.jobs == 1 ||
      !outcome.coverage->complete)
    return;
  outcome = before;
  outcome.warnings.insert(
      "runs at the same time seemed to disturb each other, so the search was made again with "
      "--jobs 1");
  auto alone = options;
  alone.jobs = 1;
  Search(trials, root, alone, outcome).run();
}

Finding make_finding(Rules rules, const Ledger& ledger, const Violation& violation,
                     std::size_t own_faults) {
  rules.own_faults = own_faults;
  Finding finding{violation,
                  ledger.plan,
                  timeline(ledger),
                  trace_hash(ledger),
                  success_demanded(rules, ledger),
                  cause_of(ledger.plan, violation.hidden)};
  for (auto& event : finding.timeline) {
    if (violation.culprit && event.stamp.order == violation.culprit->order)
      event.mark = violation.mark;
  }
  return finding;
}

}  // namespace misfire
