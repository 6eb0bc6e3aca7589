#include "scenarios/suite/dry_runs.hpp"

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/clients/warm/child_process.hpp"
#include "harness/world/world.hpp"

namespace misfire::suite {
namespace {

using Names = std::vector<std::string>;

// `prepare` gets each new world.
Ledger run_exactly(const Program& program, const Scenario& scenario, const Stop& stop,
                   const DryRunSetup& setup, const std::function<void(World&)>& prepare) {
  const auto subject = child_process(program);
  auto conditions = setup.conditions;
  conditions.seed = scenario.seed;
  conditions.with_stacks = conditions.with_stacks && subject->tells_stacks();
  return until_exact([&] {
    stop.check();
    World world(scenario.world.providers, {}, conditions);
    prepare(world);
    subject->run(world, Budget(scenario.limits, setup.fault_free, stop));
    return std::move(world.ledger());
  });
}

End end_of(const Ledger& ledger) {
  const auto failure = std::ranges::find(ledger.claims, false, &Claim::ok);
  if (ledger.claims.empty()) return End::unfinished;
  if (failure == ledger.claims.end()) return End::passed;
  if (failure->call == skip_call) return End::skipped;
  return failure->kind == Claim::Kind::failed_check ? End::wrong : End::failed;
}

// Follows the marks of one run, and then gives each fact to the tests that it belongs to.
class Marks {
 public:
  Marks(const std::vector<const Test*>& tests, const DryRunSetup& setup, World& world)
      : setup_(setup), world_(&world), runs_(tests.size()) {
    for (std::size_t i = 0; i < tests.size(); ++i) {
      places_[tests[i]->name] = i;
      for (const auto& name : tests[i]->shares) users_[name].insert(i);
    }
    // All that its process does is its own.
    if (is_alone()) enter(tests[0]->name);
  }

  void take(std::string_view mark) {
    const auto verb = mark.substr(0, mark.find(' '));
    const std::string rest(mark.substr(std::min(mark.size(), verb.size() + 1)));
    if (verb == "own-faults") {
      for (const auto test : periods_.back().owners) runs_[test].has_own_faults = true;
    }
    if (imports_end_ == 0) imports_end_ = world_->record().stamp().order;
    if (is_alone()) return;
    if (!std::exchange(world_->ledger().inconclusive_reasons, {}).empty()) {
      for (const auto test : periods_.back().owners) runs_[test].has_doubts = true;
    }
    if (verb == "enter") {
      // A test may ask for it only as it runs.
      if (!places_.contains(rest)) users_[rest].merge(running_tests());
      enter(rest);
    } else if (verb == "resume") {
      enter(rest);
    } else if (verb == "leave" && std::erase(running_, rest) > 0) {
      if (places_.contains(rest)) world_->injector().disarm();
      begin_period();
    } else if (verb == "end") {
      note_end(rest.substr(0, rest.find(' ')), rest.substr(rest.find(' ') + 1));
    }
  }

  std::vector<TestRun> finish(const Ledger& ledger) && {
    if (is_alone()) runs_[0].end = end_of(ledger);
    for (const auto test : periods_.back().owners) {
      runs_[test].has_doubts = runs_[test].has_doubts || !ledger.inconclusive_reasons.empty();
      if (!is_alone() && !running_.empty()) runs_[test].end = End::unfinished;
    }
    share_out(ledger);
    for (const auto& firing : ledger.firings)
      runs_[fault_owners_[firing.fault]].met_its_fault = true;
    return std::move(runs_);
  }

 private:
  struct Period {
    std::uint64_t from = 0;
    std::set<std::size_t> running{};
    std::set<std::size_t> owners{};  // Of what happens in it.
  };

  bool is_alone() const { return runs_.size() == 1; }

  std::set<std::size_t> running_tests() const {
    std::set<std::size_t> tests;
    for (const auto& name : running_) {
      if (const auto place = places_.find(name); place != places_.end())
        tests.insert(place->second);
    }
    return tests;
  }

  void enter(const std::string& name) {
    running_.push_back(name);
    begin_period();
    const auto place = places_.find(name);
    if (place == places_.end()) return;
    runs_[place->second].end = End::unfinished;
    if (const auto fault = setup_.faults.find(name); fault != setup_.faults.end()) {
      world_->injector().arm(fault->second);
      fault_owners_.push_back(place->second);
    }
  }

  void begin_period() {
    // What follows a test, such as its own clean-up, is still its doing.
    if (running_.empty()) return;
    const auto tests = running_tests();
    const bool is_shared = !places_.contains(running_.back());
    periods_.push_back(
        {world_->record().stamp().order, tests, is_shared ? users_[running_.back()] : tests});
  }

  void note_end(const std::string& how, const std::string& name) {
    const auto place = places_.find(name);
    if (place == places_.end()) return;
    runs_[place->second].end = how == "passed"    ? End::passed
                               : how == "wrong"   ? End::wrong
                               : how == "skipped" ? End::skipped
                                                  : End::failed;
  }

  const Period& period_of(const Stamp& stamp) const {
    return *(std::ranges::upper_bound(periods_, stamp.order, {}, &Period::from) - 1);
  }

  void share_out(const Ledger& ledger) {
    const auto touch = [&](const Stamp& stamp) {
      for (const auto test : period_of(stamp).owners) runs_[test].touches_a_fake = true;
    };
    for (std::size_t i = 0; i < ledger.calls.size(); ++i) {
      const auto& period = period_of(ledger.calls[i].asked);
      for (const auto test : period.running) runs_[test].calls.push_back(i);
      for (const auto test : period.owners) runs_[test].calls_it_needs.insert(i);
      touch(ledger.calls[i].asked);
    }
    for (const auto& attempt : ledger.connects) touch(attempt.stamp);
    for (const auto& note : ledger.notes) {
      if (note.actor == "client") touch(note.stamp);
      if (note.actor != "guard") continue;
      const auto& period = period_of(note.stamp);
      for (std::size_t test = 0; test < runs_.size(); ++test) {
        // A refusal on import may be why a test skipped or failed.
        if (note.stamp.order < imports_end_ ? runs_[test].end != End::passed
                                            : period.owners.contains(test))
          runs_[test].refusals.insert(note.text);
      }
    }
  }

  const DryRunSetup& setup_;
  World* world_;  // Only until the run ends.
  std::vector<TestRun> runs_;
  std::map<std::string, std::size_t> places_;
  std::map<std::string, std::set<std::size_t>> users_;  // Of each shared set-up.
  Names running_;
  std::uint64_t imports_end_ = 0;
  std::vector<Period> periods_{1};
  std::vector<std::size_t> fault_owners_;
};

}  // namespace

Ledger run_once(const Program& program, const Scenario& scenario, const Stop& stop) {
  return run_exactly(program, scenario, stop, {}, [](World&) {});
}

DryRun dry_run(const TestRunner& runner, const std::vector<const Test*>& tests,
               const Scenario& scenario, const Stop& stop, DryRunSetup setup) {
  Job job{{}, setup.wants_report, setup.has_own_faults};
  for (const auto* test : tests) job.tests.push_back(test->name);
  std::optional<Marks> marks;
  auto ledger = run_exactly(
      runner.program_for(job, scenario.program), scenario, stop, setup, [&](World& world) {
        world.on_mark() = std::bind_front(&Marks::take, &marks.emplace(tests, setup, world));
      });
  auto runs = std::move(*marks).finish(ledger);
  return {std::move(ledger), std::move(runs)};
}

}  // namespace misfire::suite
