#include "harness/clients/warm/snapshot_pool.hpp"

#include <sys/wait.h>

#include "harness/clients/tracer/snapshot/snapshot.hpp"
#include "harness/faults/plan.hpp"

namespace misfire {

SnapshotPool::SnapshotPool(const Program& program, const WarmStarts::Setup& setup,
                           const KnownChildren& known, const Budget& budget, Teardown teardown,
                           PausePoint point)
    : setup_(setup),
      known_(known),
      world_(setup.fault_free_world()),
      instance_(program, *world_, budget, teardown) {
  RunSegment segment{.stop_at = point};
  instance_.run(*world_, budget, segment);
  keep(point, std::move(segment));
}

void SnapshotPool::take_snapshot_at(PausePoint point, const Budget& budget) {
  RunSegment segment{.stop_at = point};
  run_from_latest(point, setup_.fault_free_world, budget, segment);
  keep(point, std::move(segment));
}

void SnapshotPool::keep(PausePoint point, RunSegment segment) {
  if (!segment.snapshot) throw SnapshotError("the client does not pause where it did before");
  segment.recording.forget_pauses();
  const auto& child = instance_.child();
  auto files = instance_.view().save(segment.files_in_use);
  starts_.emplace(point,
                  Start{std::move(segment.snapshot), std::move(segment.recording), std::move(files),
                        child.output(), child.error_output(), world_->ledger().warnings});
}

void SnapshotPool::test_snapshot_at(PausePoint point, const Budget& budget) {
  auto start = starts_.extract(point);
  // The order of threads can make two sound runs differ, so one difference proves little.
  for (int attempt = 0; attempt < 2; ++attempt) {
    RunSegment rest;
    if (run_from(start.mapped(), setup_.fault_free_world, budget, rest) &&
        setup_.equals_cold(world_->ledger())) {
      starts_.insert(std::move(start));
      return;
    }
  }
  const auto libraries = start.mapped().snapshot->libraries_of_threads();
  throw SnapshotError("with no fault, a copy of the client does not do what the client does" +
                      (libraries.empty() ? "" : "; it has threads in " + libraries));
}

bool SnapshotPool::run_from(const Start& start, const MakeWorld& make_world, const Budget& budget,
                            RunSegment& segment) {
  return with_replayed_children(known_, segment, [&] {
    auto world = make_world();
    Replayer replayer(*world, start.recording);
    if (replayer.play() || (world->has_used_host_files() && start.recording.has_changed_files()))
      return false;
    instance_.bridge().take_over_from(replayer);
    world_ = std::move(world);
    world_->ledger().warnings = start.warnings;
    instance_.view().restore(start.files);
    instance_.child().stand_for_copy(start.output, start.error_output);
    segment.recording = start.recording;
    segment.from = start.snapshot.get();
    instance_.run(*world_, budget, segment);
    return true;
  });
}

void SnapshotPool::run_from_latest(PausePoint latest, const MakeWorld& make_world,
                                   const Budget& budget, RunSegment& segment) {
  for (auto start = starts_.upper_bound(latest); start != starts_.begin();) {
    if (run_from((--start)->second, make_world, budget, segment)) return;
  }
  throw SnapshotError("a fault comes before the first moment at which the client can be copied");
}

RecordedRun SnapshotPool::run(const MakeWorld& make_world, const Budget& budget,
                              PausePoint latest) {
  RunSegment segment;
  run_from_latest(latest, make_world, budget, segment);
  // A crash counts as a loud failure. If copying caused it, it would hide a finding.
  const bool was_meant = std::ranges::any_of(
      world_->ledger().plan, [](const Fault& fault) { return kind_of(fault).stops_the_client; });
  if (const int status = instance_.child().status().value_or(0); WIFSIGNALED(status) && !was_meant)
    throw SnapshotError("a copy of the client was killed by a signal");
  return {std::move(world_->ledger()), std::move(segment.recording)};
}

}  // namespace misfire
