// One worker's snapshots. They all come from one cold start, and share its folder and addresses,
// so only one copy runs at a time.
#pragma once

#include <map>

#include "harness/clients/run/client_instance.hpp"

namespace misfire {

struct RecordedRun {
  Ledger ledger;
  Recording recording;
};

// Makes the run again for as long as a child that was replayed turns out to need a real run.
template <class Run>
auto with_replayed_children(const KnownChildren& known, RunSegment& segment, const Run& run) {
  ChildReplays replays(known);
  if (!known.empty()) segment.children.replays = &replays;
  for (;;) {
    try {
      return run();
    } catch (const ChildDiverged& divergence) {
      replays.note(divergence);
    }
  }
}

// Each of its functions throws SnapshotError, or RunAgain. Its runs replay the `known` children.
class SnapshotPool {
 public:
  // Starts the client, and takes the first snapshot at `point`.
  SnapshotPool(const Program& program, const WarmStarts::Setup& setup, const KnownChildren& known,
               const Budget& budget, Teardown teardown, PausePoint point);

  // Whether the pool's client was started before runs learnt how to keep its files exact.
  bool is_outdated() { return instance_.view().is_outdated(); }
  bool has_snapshot_at(PausePoint point) const { return starts_.contains(point); }
  void take_snapshot_at(PausePoint point, const Budget& budget);
  // Runs a copy of it to its end with no fault, and drops it unless that equals a cold run.
  void test_snapshot_at(PausePoint point, const Budget& budget);
  // From the last snapshot, up to `latest`, that the world leads to.
  RecordedRun run(const MakeWorld& make_world, const Budget& budget, PausePoint latest);

 private:
  struct Start {
    std::shared_ptr<const tracer::Snapshot> snapshot;
    Recording recording;
    files::View::State files;
    std::string output;
    std::string error_output;
    std::vector<Remark> warnings;
  };

  // False if the world diverges from the recording before that start.
  bool run_from(const Start& start, const MakeWorld& make_world, const Budget& budget,
                RunSegment& segment);
  void run_from_latest(PausePoint latest, const MakeWorld& make_world, const Budget& budget,
                       RunSegment& segment);
  void keep(PausePoint point, RunSegment segment);

  const WarmStarts::Setup& setup_;
  const KnownChildren& known_;
  std::unique_ptr<World> world_;  // The last run's world. The instance's bridge still points at it.
  ClientInstance instance_;
  std::map<PausePoint, Start> starts_;
};

}  // namespace misfire
