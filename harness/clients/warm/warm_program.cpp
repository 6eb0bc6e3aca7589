#include "harness/clients/warm/warm_program.hpp"

#include <algorithm>
#include <atomic>
#include <set>

#include "harness/clients/warm/known_runs.hpp"
#include "harness/clients/warm/snapshot_pool.hpp"

namespace misfire {
namespace {

// For each worker. Each holds the pages that the client has changed since the one before.
constexpr std::size_t most_snapshots = 32;

// Where snapshots are worth taking, and what stands in the way of better ones.
struct Stops {
  std::vector<Tape::Pause> pauses;
  std::string obstacle;

  Stops(const Tape& tape, std::size_t requests) {
    const auto& all = tape.pauses();
    for (auto first = all.begin(); first != all.end();) {
      const auto last = std::find_if(first, all.end(), [&](const Tape::Pause& pause) {
        return pause.moment.requests != first->moment.requests ||
               pause.has_connected != first->has_connected;
      });
      choose_among(first, last);
      first = last;
    }
    if (obstacle.empty() && (all.empty() || all.back().moment.requests < requests))
      obstacle = tape.gap();
    const auto stride = (pauses.size() + most_snapshots - 1) / most_snapshots;
    std::size_t index = 0;
    std::erase_if(pauses, [&](const Tape::Pause&) { return index++ % stride != 0; });
  }

 private:
  using Iterator = std::vector<Tape::Pause>::const_iterator;

  // No fault can show before the first connection, and most on a request show in the pause after
  // it. If the client cannot be copied there, the last pause at which it can serves the next
  // request.
  void choose_among(Iterator first, Iterator last) {
    const auto& best = first->has_connected ? *first : *std::prev(last);
    if (best.obstacle.empty()) return pauses.push_back(best);
    if (obstacle.empty()) obstacle = best.obstacle;
    while (last-- != first) {
      if (last->obstacle.empty()) return pauses.push_back(*last);
    }
  }
};

class WarmProgram final : public WarmStarts {
 public:
  WarmProgram(const Program& program, Setup setup) : program_(program), setup_(std::move(setup)) {}

  void lead(World& world, const Budget& budget) override {
    Course course;
    Site(program_, world, budget).run(world, budget, course);
    // What a service does is on no tape, so its runs all start before the first request.
    stops_.emplace(course.tape, program_.service ? 0 : world.ledger().calls.size());
    can_copy_ = !stops_->pauses.empty();
    known_.emplace(std::move(course.tape), world.ledger());
  }

  void start_ahead(const Budget& budget) noexcept override {
    if (!can_copy_ || !stops_->obstacle.empty() || teardown_ != Teardown::quick) return;
    try {
      auto lane = std::make_unique<Lane>(program_, setup_, budget, Teardown::quick, first_stop());
      const std::lock_guard lock(mutex_);
      started_ahead_.push_back(std::move(lane));
    } catch (const std::exception&) {
      return;  // The run that needs it will try again, and say what went wrong.
    }
  }

  Ledger run(const MakeWorld& make_world, const Budget& budget) override {
    auto lookup = known_->find(make_world);
    if (lookup.ledger && !setup_.runs_every_plan) return std::move(*lookup.ledger);
    auto run = can_copy_ ? run_copy(make_world, budget, lookup.shared) : std::nullopt;
    if (!stops_->obstacle.empty()) explain(stops_->obstacle);
    if (!run) run = run_cold(make_world, budget);
    if (!setup_.runs_every_plan) known_->add(lookup, std::move(run->tape), run->ledger);
    return std::move(run->ledger);
  }

 private:
  using Lanes = std::vector<std::unique_ptr<Lane>>;

  Moment first_stop() const { return stops_->pauses.front().moment; }

  std::unique_ptr<Lane> take_from(Lanes& lanes) {
    const std::lock_guard lock(mutex_);
    std::erase_if(lanes, [](const auto& lane) { return lane->is_outdated(); });
    if (lanes.empty()) return nullptr;
    auto lane = std::move(lanes.back());
    lanes.pop_back();
    return lane;
  }

  TapedRun run_cold(const MakeWorld& make_world, const Budget& budget) {
    const auto world = make_world();
    Course course;
    Site(program_, *world, budget).run(*world, budget, course);
    return {std::move(world->ledger()), std::move(course.tape)};
  }

  std::optional<TapedRun> run_copy(const MakeWorld& make_world, const Budget& budget,
                                   std::size_t shared) {
    const auto& pauses = stops_->pauses;
    const auto after = std::ranges::upper_bound(pauses, shared, {}, &Tape::Pause::position);
    auto lane = after == pauses.begin() ? nullptr : take_lane(budget);
    if (!lane) return std::nullopt;
    const auto moment = std::prev(after)->moment;
    std::optional<TapedRun> run;
    try {
      prepare(*lane, moment, budget);
      run = lane->run(make_world, budget, moment);
    } catch (const Uncopyable& why) {
      explain(why.what());
    } catch (const RunAgain&) {
      run.reset();  // The snapshot may be older than what was learnt, so this plan starts cold.
    }
    const std::lock_guard lock(mutex_);
    idle_lanes_.push_back(std::move(lane));
    return run;
  }

  void prepare(Lane& lane, Moment moment, const Budget& budget) {
    if (const std::lock_guard lock(mutex_);
        lane.has_snapshot_at(moment) || refused_.contains(moment))
      return;
    try {
      lane.take_snapshot_at(moment, budget);
      test_once(lane, moment, budget);
    } catch (const Uncopyable& why) {
      explain(why.what());
      const std::lock_guard lock(mutex_);
      refused_.insert(moment);
    }
  }

  void test_once(Lane& lane, Moment moment, const Budget& budget) {
    if (const std::lock_guard lock(mutex_); sound_.contains(moment)) return;
    lane.test_snapshot_at(moment, budget);
    const std::lock_guard lock(mutex_);
    sound_.insert(moment);
  }

  // Null if the client cannot be copied at all.
  std::unique_ptr<Lane> take_lane(const Budget& budget) {
    if (auto lane = take_from(idle_lanes_)) return lane;
    for (auto teardown = teardown_.load();; teardown = teardown_ = Teardown::whole) {
      try {
        auto lane = teardown == Teardown::quick ? take_from(started_ahead_) : nullptr;
        if (!lane) lane = std::make_unique<Lane>(program_, setup_, budget, teardown, first_stop());
        lane->test_snapshot_at(first_stop(), budget);
        return lane;
      } catch (const Uncopyable& why) {
        if (teardown == Teardown::quick) continue;
        can_copy_ = false;
        explain(why.what());
        return nullptr;
      }
    }
  }

  void explain(const std::string& obstacle) {
    if (explained_.exchange(true) || !setup_.on_obstacle) return;
    setup_.on_obstacle((can_copy_ ? "some runs start from an earlier moment, which is slower: "
                                  : "every run starts cold, which is slower: ") +
                       obstacle);
  }

  const Program& program_;
  Setup setup_;
  std::optional<Stops> stops_;
  std::optional<KnownRuns> known_;
  std::atomic<bool> can_copy_ = false;
  std::atomic<bool> explained_ = false;
  std::atomic<Teardown> teardown_ = Teardown::quick;
  std::mutex mutex_;  // Guards what is below.
  std::set<Moment> sound_;
  std::set<Moment> refused_;
  Lanes idle_lanes_;
  Lanes started_ahead_;  // Not tested yet.
};

}  // namespace

std::unique_ptr<WarmStarts> warm_program(const Program& program, WarmStarts::Setup setup) {
  return std::make_unique<WarmProgram>(program, std::move(setup));
}

}  // namespace misfire
