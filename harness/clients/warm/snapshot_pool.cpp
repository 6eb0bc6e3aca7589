#include "harness/clients/warm/snapshot_pool.hpp"

#include <sys/wait.h>

namespace misfire {

Lane::Lane(const Program& program, const WarmStarts::Setup& setup, const Budget& budget,
           Teardown teardown, Moment moment)
    : setup_(setup), world_(setup.fault_free_world()), site_(program, *world_, budget, teardown) {
  Course course{.stop_at = moment};
  site_.run(*world_, budget, course);
  keep(moment, std::move(course));
}

void Lane::take_snapshot_at(Moment moment, const Budget& budget) {
  Course course{.stop_at = moment};
  run_from_latest(moment, setup_.fault_free_world, budget, course);
  keep(moment, std::move(course));
}

void Lane::keep(Moment moment, Course course) {
  if (!course.snapshot) throw Uncopyable("the client does not pause where it did before");
  course.tape.forget_pauses();
  const auto& child = site_.child();
  auto files = site_.view().save(course.files_in_use);
  starts_.emplace(moment,
                  Start{std::move(course.snapshot), std::move(course.tape), std::move(files),
                        child.output(), child.error_output(), world_->ledger().warnings});
}

void Lane::test_snapshot_at(Moment moment, const Budget& budget) {
  auto start = starts_.extract(moment);
  // The order of threads can make two sound runs differ, so one difference proves little.
  for (int attempt = 0; attempt < 2; ++attempt) {
    Course rest;
    if (run_from(start.mapped(), setup_.fault_free_world, budget, rest) &&
        setup_.equals_cold(world_->ledger())) {
      starts_.insert(std::move(start));
      return;
    }
  }
  throw Uncopyable("with no fault, a copy of the client does not do what the client does");
}

bool Lane::run_from(const Start& start, const MakeWorld& make_world, const Budget& budget,
                    Course& course) {
  auto world = make_world();
  Player player(*world, start.tape);
  if (player.play() || (world->has_used_host_files() && start.tape.has_changed_files()))
    return false;
  site_.bridge().take_over_from(player);
  world_ = std::move(world);
  world_->ledger().warnings = start.warnings;
  site_.view().restore(start.files);
  site_.child().stand_for_copy(start.output, start.error_output);
  course.tape = start.tape;
  course.from = start.snapshot.get();
  site_.run(*world_, budget, course);
  return true;
}

void Lane::run_from_latest(Moment latest, const MakeWorld& make_world, const Budget& budget,
                           Course& course) {
  for (auto start = starts_.upper_bound(latest); start != starts_.begin();) {
    if (run_from((--start)->second, make_world, budget, course)) return;
  }
  throw Uncopyable("a fault comes before the first moment at which the client can be copied");
}

TapedRun Lane::run(const MakeWorld& make_world, const Budget& budget, Moment latest) {
  Course course;
  run_from_latest(latest, make_world, budget, course);
  // A crash counts as a loud failure. If copying caused it, it would hide a finding.
  if (const int status = site_.child().status().value_or(0); WIFSIGNALED(status))
    throw Uncopyable("a copy of the client was killed by a signal");
  return {std::move(world_->ledger()), std::move(course.tape)};
}

}  // namespace misfire
