#include "scenarios/suite/survey.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/base/input_error.hpp"
#include "harness/history/frames.hpp"
#include "harness/judge/baseline_checks.hpp"
#include "harness/judge/sources.hpp"
#include "harness/search/parallel.hpp"

namespace misfire::suite {
namespace {

using State = TestState::Kind;

// Each costs a run of the whole suite.
constexpr std::size_t most_tries_of_a_fault = 2;

void stop(SurveyedTest& test, const std::vector<Remark>& reasons) {
  test.state = State::stopped;
  test.outcome.inconclusive_reasons.insert(reasons.begin(), reasons.end());
}

std::string take_report(Ledger& ledger) {
  const auto claim = std::ranges::find(ledger.claims, report_call, &Claim::call);
  if (claim == ledger.claims.end()) return "";
  auto report = std::move(claim->text);
  ledger.claims.erase(claim);
  return report;
}

// Why a test that did not pass alone cannot be searched.
std::vector<Remark> problems_of(const Ledger& ledger, const TestRun& run, const Rules& rules) {
  if (run.touches_a_fake || !ledger.inconclusive_reasons.empty())
    return baseline_problems(ledger, rules, {});
  const auto failure = std::ranges::find(ledger.claims, false, &Claim::ok);
  return {{"fails_without_fault",
           with_last_lines("it fails without any fault: " +
                               (failure == ledger.claims.end() ? ledger.end_reason : failure->text),
                           ledger.error_output)}};
}

Remark about_refusals(const TestRun& run) {
  return {
      "connection_refused",
      fmt::format("it ran only under misfire, which {}. It may have gone on to touch a fake. Let "
                  "it through with --allow HOST:PORT, or have it opt out of the search",
                  fmt::join(run.refusals, ", "))};
}

// What a test is about comes after its set-up, so its last requests are tried first.
std::vector<std::pair<std::string, Fault>> tries_for(const SurveyedTest& test) {
  std::map<std::string, std::set<std::string>> tried;  // Classes, by fault.
  std::vector<std::pair<std::string, Fault>> tries;
  for (auto request = test.requests.rbegin(); request != test.requests.rend(); ++request) {
    for (const auto& fault : request->telling_faults) {
      auto& classes = tried[fault.fault];
      if (classes.size() < most_tries_of_a_fault && classes.insert(request->class_name).second)
        tries.emplace_back(request->class_name, fault);
    }
  }
  return tries;
}

std::size_t count_of(std::string_view operation, const std::vector<std::size_t>& calls,
                     const Ledger& ledger) {
  return std::ranges::count(calls, operation,
                            [&](std::size_t call) { return ledger.calls[call].operation->name; });
}

}  // namespace

Survey::Survey(const TestRunner& runner, const Scenario& scenario, const SuiteOptions& options,
               std::vector<Test> tests)
    : runner_(runner), options_(options) {
  for (auto& test : tests) {
    auto& added = tests_.emplace_back(SurveyedTest{std::move(test), &scenario});
    if (added.test.opts_out && !added.test.has_own_faults) added.state = State::opted_out;
    // One that chooses its own faults takes its scenario to a world of its own.
    if (added.state == State::searchable && !added.test.has_own_faults) read_own_scenario(added);
  }
}

void Survey::read_own_scenario(SurveyedTest& test) try {
  const auto& file = test.test.scenario_file;
  if (file.empty() && test.test.scenario.empty()) return;
  const Surroundings surroundings{.has_real_guest = test.scenario->guest_for_others()};
  auto own = file.empty() ? parse_scenario("its scenario", test.test.scenario, {}, surroundings)
                          : load_scenario(file, {}, surroundings);
  const auto same = std::ranges::find(own_scenarios_, own.source, &Scenario::source);
  if (same != own_scenarios_.end() && same->file == own.file) return void(test.scenario = &*same);
  options_.adopt(own);
  test.scenario = &own_scenarios_.emplace_back(std::move(own));
} catch (const InputError& error) {
  stop(test, {{"bad_scenario", error.what()}});
}

DryRun Survey::run(const Tests& tests, DryRunSetup setup) {
  std::vector<const Test*> plain;
  for (const auto* test : tests) plain.push_back(&test->test);
  ++runs_;
  return dry_run(runner_, plain, *tests[0]->scenario, options_.stop, std::move(setup));
}

void Survey::in_parallel(std::size_t count, std::string_view what,
                         const std::function<void(std::size_t)>& work) const {
  std::mutex mutex;
  std::size_t done = 0;
  for_each_index(count, options_.search.jobs, [&](std::size_t index) {
    work(index);
    const std::lock_guard lock(mutex);
    if (options_.search.on_progress) options_.search.on_progress(++done, count, what);
  });
}

void Survey::run_each() {
  std::map<std::pair<std::string, std::string>, Tests> by_group;
  Suspects alone;
  for (auto& test : tests_) {
    if (test.state != State::searchable) continue;
    if (test.test.group.empty() || test.test.has_own_faults) {
      alone.emplace_back(&test, false);
    } else {
      by_group[{test.test.group, test.scenario->file.string() + test.scenario->source}].push_back(
          &test);
    }
  }
  std::vector<Tests> groups;
  groups.reserve(by_group.size());
  for (auto& [group, tests] : by_group) groups.push_back(std::move(tests));
  in_parallel(groups.size(), "groups of tests", [&](std::size_t index) {
    const auto suspects = run_together(groups[index]);
    const std::lock_guard lock(mutex_);
    alone.insert(alone.end(), suspects.begin(), suspects.end());
  });
  in_parallel(alone.size(), "tests alone",
              [&](std::size_t index) { run_alone(*alone[index].first, alone[index].second); });
}

// One run is not enough to call a test harmless: it may have used what another left in a cache.
Survey::Suspects Survey::run_together(Tests tests) {
  Suspects suspects;
  while (tests.size() > 1) {
    auto [ledger, runs] = run(tests, {.conditions = {.with_stacks = true}});
    const bool was_cut_short = std::ranges::count(runs, End::unfinished, &TestRun::end) > 0;
    Batch batch{{}, std::make_shared<Ledger>(std::move(ledger))};
    std::vector<const TestRun*> searchable;
    Tests left;
    bool is_settled = true;  // No test that is left came after one that is not.
    for (std::size_t i = 0; i < tests.size(); ++i) {
      const auto& one = runs[i];
      auto& test = *tests[i];
      if (one.is_harmless() || (one.end == End::never_started && was_cut_short)) {
        is_settled = is_settled && left.size() == i && one.is_harmless();
        test.state = State::untouched;
        if (one.end == End::failed || one.end == End::wrong)
          test.outcome.inconclusive_reasons = {
              {"fails_without_fault", "it fails without any fault"}};
        left.push_back(&test);
        continue;
      }
      test.state = State::searchable;
      test.outcome = {};
      test.test.has_own_faults = one.has_own_faults;
      if (one.end == End::passed && one.touches_a_fake && !one.has_doubts && !one.has_own_faults &&
          !test.test.expects_failure) {
        batch.tests.push_back(&test);
        searchable.push_back(&one);
      } else {
        suspects.emplace_back(&test, one.end != End::never_started);
      }
    }
    keep(std::move(batch), searchable);
    if (is_settled) return suspects;
    tests = std::move(left);
  }
  for (auto* last : tests) suspects.emplace_back(last, false);
  return suspects;
}

void Survey::run_alone(SurveyedTest& test, bool is_suspect) {
  const auto once = [&] {
    return run({&test}, {{.with_stacks = true}, /*wants_report=*/true, test.test.has_own_faults});
  };
  auto alone = once();
  // A client that was made on import must reach the world that the test makes.
  if (alone.tests[0].has_own_faults && !std::exchange(test.test.has_own_faults, true))
    alone = once();
  auto& ledger = alone.ledger;
  const auto& seen = alone.tests[0];
  const auto& rules = test.scenario->rules;
  test.report = take_report(ledger);
  test.outcome = {};
  test.outcome.secrets = secrets_in(ledger);
  test.state = State::searchable;
  if (!seen.refusals.empty() && !seen.touches_a_fake)
    test.outcome.warnings.insert(about_refusals(seen));
  const bool hangs_on_a_fake = seen.touches_a_fake && seen.end == End::unfinished;
  if (test.test.has_own_faults && seen.end != End::unfinished) {
    test.state = State::own_faults;
  } else if (seen.end == End::skipped) {
    test.state = seen.is_harmless() && !is_suspect ? State::untouched : State::skipped;
  } else if (seen.touches_a_fake && ledger.inconclusive_reasons.empty() &&
             (hangs_on_a_fake || (seen.end == End::passed) != (rules.succeeds == false))) {
    test.is_odd = seen.end != End::passed;
    keep({{&test}, std::make_shared<Ledger>(std::move(ledger))}, {&seen});
  } else if (seen.end != End::passed || seen.touches_a_fake || seen.has_doubts) {
    stop(test, problems_of(ledger, seen, rules));
    if (seen.is_harmless() && !is_suspect && !seen.has_doubts) test.state = State::untouched;
  } else if (!seen.refusals.empty()) {
    test.state = State::refused;
  } else if (is_suspect) {
    stop(test, {only_after_others()});
  } else {
    test.state = State::untouched;
  }
}

void Survey::keep(Batch batch, const std::vector<const TestRun*>& runs) {
  if (runs.empty()) return;
  const auto& ledger = *batch.ledger;
  const auto classes = classes_across_tests(ledger);
  const auto faults = telling_faults_in(ledger);
  std::set<std::size_t> reads;
  for (const auto& reading : ledger.readings) {
    if (holds_data(reading)) reads.insert(reading.call);
  }
  const auto& only = options_.search.faults.only;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const auto& during = batch.calls.emplace_back(runs[i]->calls);
    std::map<std::string_view, int> seen;
    std::map<std::size_t, int> turns;
    for (const auto call : during) turns[call] = ++seen[ledger.calls[call].operation->name];
    for (const auto index : runs[i]->calls_it_needs) {
      const auto& call = ledger.calls[index];
      if (!only.empty() && !is_named_by(only, call, call.stack.get())) continue;
      auto& request = batch.tests[i]->requests.emplace_back(Request{
          classes[index], call.stack ? users_frames(*call.stack) : std::vector<StackFrame>{},
          reads.contains(index)});
      if (!turns.contains(index) || request.class_name.empty()) continue;
      request.telling_faults = faults[index];
      for (auto& fault : request.telling_faults) fault.nth = turns[index];
    }
  }
  const std::lock_guard lock(mutex_);
  batches_.push_back(std::move(batch));
}

void Survey::tell_apart() {
  std::map<std::string, std::set<const SurveyedTest*>> makers;
  for (const auto& test : tests_) {
    for (const auto& request : test.requests) makers[request.class_name].insert(&test);
  }
  std::vector<std::function<void()>> work;
  for (const auto& batch : batches_) {
    std::size_t rounds = 0;
    bool shares_a_read = false;
    for (const auto* test : batch.tests) {
      for (const auto& request : test->requests) {
        if (request.class_name.empty() || makers[request.class_name].size() < 2) continue;
        rounds = std::max(rounds, tries_for(*test).size());
        shares_a_read = shares_a_read || request.reads_data;
      }
    }
    if (shares_a_read) work.emplace_back([&] { try_without_data(batch); });
    for (std::size_t round = 0; round < rounds; ++round)
      work.emplace_back([&, round] { try_faults(batch, round); });
  }
  in_parallel(work.size(), "runs to tell tests apart", [&](std::size_t index) { work[index](); });
}

void Survey::try_faults(const Batch& batch, std::size_t round) {
  DryRunSetup setup{.fault_free = batch.ledger.get()};
  std::map<std::size_t, std::string> classes;
  for (std::size_t i = 0; i < batch.tests.size(); ++i) {
    const auto tries = tries_for(*batch.tests[i]);
    if (round < tries.size())
      std::tie(classes[i], setup.faults[batch.tests[i]->test.name]) = tries[round];
  }
  const auto [ledger, runs] = run(batch.tests, setup);
  const std::lock_guard lock(mutex_);
  for (const auto& [i, class_name] : classes) {
    auto& test = *batch.tests[i];
    const auto& fault = setup.faults[test.test.name];
    if (!runs[i].met_its_fault) continue;
    test.reactions[{class_name, fault.fault}] = {
        count_of(fault.on, runs[i].calls, ledger) >
            count_of(fault.on, batch.calls[i], *batch.ledger),
        runs[i].end == End::passed || runs[i].end == End::wrong, runs[i].end == End::wrong};
  }
}

void Survey::try_without_data(const Batch& batch) {
  const auto runs =
      run(batch.tests, {.conditions = {.no_data = true}, .fault_free = batch.ledger.get()}).tests;
  for (std::size_t i = 0; i < runs.size(); ++i)
    batch.tests[i]->checks_data = runs[i].end == End::wrong || runs[i].end == End::failed;
}

Remark only_after_others() {
  return {
      "depends_on_others",
      "it touches a fake, is refused a connection or hangs after the other tests, but not alone. "
      "Does it depend on an earlier test, or on a thread that one left running?"};
}

}  // namespace misfire::suite
