// One worker's snapshots. They all come from one cold start, and share its folder and addresses,
// so only one copy runs at a time.
#pragma once

#include <map>

#include "harness/clients/run/client_instance.hpp"

namespace misfire {

struct TapedRun {
  Ledger ledger;
  Tape tape;
};

// Each of its functions throws Uncopyable, or RunAgain.
class Lane {
 public:
  // Starts the client, and takes the first snapshot at `moment`.
  Lane(const Program& program, const WarmStarts::Setup& setup, const Budget& budget,
       Teardown teardown, Moment moment);

  // Its client was started to stop at fewer calls on files than runs now need.
  bool is_outdated() { return site_.view().is_outdated(); }
  bool has_snapshot_at(Moment moment) const { return starts_.contains(moment); }
  void take_snapshot_at(Moment moment, const Budget& budget);
  // Runs a copy of it to its end with no fault, and drops it unless that equals a cold run.
  void test_snapshot_at(Moment moment, const Budget& budget);
  // From the last snapshot, up to `latest`, that the world leads to.
  TapedRun run(const MakeWorld& make_world, const Budget& budget, Moment latest);

 private:
  struct Start {
    std::shared_ptr<const tracer::Snapshot> snapshot;
    Tape tape;
    files::View::State files;
    std::string output;
    std::string error_output;
    std::vector<std::string> warnings;
  };

  // False if the world departs from the tape before that start.
  bool run_from(const Start& start, const MakeWorld& make_world, const Budget& budget,
                Course& course);
  void run_from_latest(Moment latest, const MakeWorld& make_world, const Budget& budget,
                       Course& course);
  void keep(Moment moment, Course course);

  const WarmStarts::Setup& setup_;
  std::unique_ptr<World> world_;  // Of the last run. The site's bridge still points at it.
  Site site_;
  std::map<Moment, Start> starts_;
};

}  // namespace misfire
