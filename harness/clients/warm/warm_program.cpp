#include "harness/clients/warm/warm_program.hpp"

#include <algorithm>
#include <atomic>
#include <set>

#include "harness/clients/warm/known_runs.hpp"
#include "harness/clients/warm/snapshot_pool.hpp"

namespace misfire {
namespace {

// For each worker. Each holds the pages that the client has changed since the one before.
constexpr std::size_t most_snapshots = 24;

// Where snapshots are worth taking, and what stands in the way of better ones.
struct Stops {
  std::vector<Recording::Pause> pauses;
  std::string why_not_copied;

  Stops(const Recording& recording, std::size_t requests) {
    const auto& all = recording.pauses();
    for (auto first = all.begin(); first != all.end();) {
      const auto last = std::find_if(first, all.end(), [&](const Recording::Pause& pause) {
        return pause.point.requests != first->point.requests ||
               pause.has_connected != first->has_connected;
      });
      choose_among(first, last);
      first = last;
    }
    if (why_not_copied.empty() && (all.empty() || all.back().point.requests < requests))
      why_not_copied = recording.gap();
    const auto stride = (pauses.size() + most_snapshots - 1) / most_snapshots;
    std::size_t index = 0;
    std::erase_if(pauses, [&](const Recording::Pause&) { return index++ % stride != 0; });
  }

 private:
  using Iterator = std::vector<Recording::Pause>::const_iterator;

  // No fault can show before the first connection, and most on a request show in the pause after
  // it. If the client cannot be copied there, the last pause at which it can serves the next
  // request.
  void choose_among(Iterator first, Iterator last) {
    const auto& best = first->has_connected ? *first : *std::prev(last);
    if (best.why_not_copied.empty()) return pauses.push_back(best);
    if (why_not_copied.empty()) why_not_copied = best.why_not_copied;
    while (last-- != first) {
      if (last->why_not_copied.empty()) return pauses.push_back(*last);
    }
  }
};

class WarmProgram final : public WarmStarts {
 public:
  WarmProgram(const Program& program, Setup setup) : program_(program), setup_(std::move(setup)) {}

  void record_fault_free(World& world, const Budget& budget) override {
    // What a child finds in a shared file, or sets off in a service, is on no recording.
    const bool may_replay = program_.all_runs->starts_programs && !setup_.runs_every_plan &&
                            program_.shared_paths.empty() && !program_.service;
    children_.clear();
    RunSegment segment{.children = {.record_to = may_replay ? &children_ : nullptr}};
    ClientInstance(program_, world, budget, Teardown::whole, may_replay)
        .run(world, budget, segment);
    // What a service does is on no recording, so its runs all start before the first request.
    stops_.emplace(segment.recording, program_.service ? 0 : world.ledger().calls.size());
    can_copy_ = !stops_->pauses.empty();
    known_.emplace(std::move(segment.recording), world.ledger());
  }

  void prepare(const Budget& budget) override {
    if (children_.empty()) return;
    KnownChildren varied;
    RunSegment segment{.children = {&varied, &children_}};
    const auto world = setup_.fault_free_world();
    ClientInstance(program_, *world, budget, Teardown::whole, true).run(*world, budget, segment);
    children_ = children_that_agree(std::move(children_), varied);
    if (!children_.empty() && !setup_.equals_cold(run_cold(setup_.fault_free_world, budget).ledger))
      children_.clear();
  }

  Ledger run(const MakeWorld& make_world, const Budget& budget) override {
    auto lookup = known_->find(make_world);
    if (lookup.ledger && !setup_.runs_every_plan) return std::move(*lookup.ledger);
    auto run = can_copy_ ? run_copy(make_world, budget, lookup.shared) : std::nullopt;
    if (!stops_->why_not_copied.empty()) explain(stops_->why_not_copied);
    if (!run) run = run_cold(make_world, budget);
    if (!setup_.runs_every_plan) known_->add(lookup, std::move(run->recording), run->ledger);
    return std::move(run->ledger);
  }

 private:
  using Pools = std::vector<std::unique_ptr<SnapshotPool>>;

  PausePoint first_stop() const { return stops_->pauses.front().point; }

  std::unique_ptr<SnapshotPool> take_idle_pool() {
    const std::lock_guard lock(mutex_);
    std::erase_if(idle_pools_, [](const auto& pool) { return pool->is_outdated(); });
    if (idle_pools_.empty()) return nullptr;
    auto pool = std::move(idle_pools_.back());
    idle_pools_.pop_back();
    return pool;
  }

  RecordedRun run_cold(const MakeWorld& make_world, const Budget& budget) {
    RunSegment segment;
    return with_replayed_children(children_, segment, [&] {
      const auto world = make_world();
      segment.recording = {};
      ClientInstance(program_, *world, budget).run(*world, budget, segment);
      return RecordedRun{std::move(world->ledger()), std::move(segment.recording)};
    });
  }

  std::optional<RecordedRun> run_copy(const MakeWorld& make_world, const Budget& budget,
                                      std::size_t shared) {
    const auto& pauses = stops_->pauses;
    const auto after = std::ranges::upper_bound(pauses, shared, {}, &Recording::Pause::position);
    auto pool = after == pauses.begin() ? nullptr : take_pool(budget);
    if (!pool) return std::nullopt;
    const auto point = std::prev(after)->point;
    std::optional<RecordedRun> run;
    try {
      prepare_snapshot(*pool, point, budget);
      run = pool->run(make_world, budget, point);
    } catch (const SnapshotError& why) {
      explain(why.what());
    } catch (const RunAgain&) {
      run.reset();  // The snapshot may be older than what was learnt, so this plan starts cold.
    }
    const std::lock_guard lock(mutex_);
    idle_pools_.push_back(std::move(pool));
    return run;
  }

  void prepare_snapshot(SnapshotPool& pool, PausePoint point, const Budget& budget) {
    if (const std::lock_guard lock(mutex_); pool.has_snapshot_at(point) || refused_.contains(point))
      return;
    try {
      pool.take_snapshot_at(point, budget);
      test_once(pool, point, budget);
    } catch (const SnapshotError& why) {
      explain(why.what());
      const std::lock_guard lock(mutex_);
      refused_.insert(point);
    }
  }

  void test_once(SnapshotPool& pool, PausePoint point, const Budget& budget) {
    if (const std::lock_guard lock(mutex_); sound_.contains(point)) return;
    pool.test_snapshot_at(point, budget);
    const std::lock_guard lock(mutex_);
    sound_.insert(point);
  }

  // Returns null if the client cannot be copied at all.
  std::unique_ptr<SnapshotPool> take_pool(const Budget& budget) {
    if (auto pool = take_idle_pool()) return pool;
    for (auto teardown = teardown_.load();; teardown = teardown_ = Teardown::whole) {
      try {
        auto pool = std::make_unique<SnapshotPool>(program_, setup_, children_, budget, teardown,
                                                   first_stop());
        pool->test_snapshot_at(first_stop(), budget);
        return pool;
      } catch (const SnapshotError& why) {
        if (teardown == Teardown::quick) continue;
        can_copy_ = false;
        explain(why.what());
        return nullptr;
      }
    }
  }

  void explain(const std::string& why_not_copied) {
    if (explained_.exchange(true) || !setup_.on_slow_start) return;
    setup_.on_slow_start((can_copy_
                              ? "some runs cannot start just before their fault, which is slower: "
                              : "every run starts cold, which is slower: ") +
                         why_not_copied);
  }

  const Program& program_;
  Setup setup_;
  std::optional<Stops> stops_;
  std::optional<KnownRuns> known_;
  KnownChildren children_;
  std::atomic<bool> can_copy_ = false;
  std::atomic<bool> explained_ = false;
  std::atomic<Teardown> teardown_ = Teardown::quick;
  std::mutex mutex_;  // Guards what is below.
  std::set<PausePoint> sound_;
  std::set<PausePoint> refused_;
  Pools idle_pools_;
};

}  // namespace

std::unique_ptr<WarmStarts> warm_program(const Program& program, WarmStarts::Setup setup) {
  return std::make_unique<WarmProgram>(program, std::move(setup));
}

}  // namespace misfire
