#include "scenarios/suite/suite.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/clients/process/all_runs.hpp"
#include "harness/clients/process/own_code.hpp"
#include "harness/clients/process/view_setup.hpp"
#include "harness/clients/warm/child_process.hpp"
#include "harness/findings/causes.hpp"
#include "harness/history/frames.hpp"
#include "harness/sim/random.hpp"
#include "scenarios/runner/runner.hpp"
#include "scenarios/suite/shares.hpp"

namespace misfire::suite {
namespace {

std::unique_ptr<TestRunner> runner_of(const Scenario& scenario, const Stop& stop) {
  if (!scenario.builtin.empty()) throw InputError("a built-in client has no tests");
  return test_runner_for(scenario.program, [&scenario, stop](const Program& program) {
    return run_once(program, scenario, stop);
  });
}

// Another machine has its tools in other folders, and on its PATH.
std::vector<std::string> without_the_machines_paths(std::vector<std::string> command,
                                                    const Program& program) {
  const std::filesystem::path tool = command[0];
  const auto root = program.root.empty() ? project_root_of(program.directory) : program.root;
  if (tool.is_absolute() && !is_within(tool.lexically_normal(), root) &&
      !is_within(real_path_of(tool.parent_path()), root))
    command[0] = tool.filename();
  return command;
}

// A virtual environment's Python is a link, and works only by its own path.
bool is_first_on_path(const std::filesystem::path& tool) {
  const char* path = std::getenv("PATH");
  for (const std::filesystem::path folder : split(path == nullptr ? "" : path, ':')) {
    if (exists(folder / tool.filename())) return same_file(folder, tool.parent_path());
  }
  return false;
}

// Which test is searched for a class may change, and a known finding must not become new for that.
void forget_the_test_as_caller(Finding& finding) {
  const auto& frames = finding.request.frames;
  const auto own = frames_below_the_test(finding.request).size();
  for (auto occurrence : std::exchange(finding.occurrences, {})) {
    if (own < frames.size() && occurrence.caller == function_of(frames[own]))
      occurrence.caller.clear();
    finding.occurrences.insert(std::move(occurrence));
  }
}

class SuiteSearch {
 public:
  SuiteSearch(Scenario scenario, SuiteOptions options)
      : scenario_(std::move(scenario)), options_(std::move(options)) {
    // What one test's runs have learnt about files and programs serves the others too.
    scenario_.program.all_runs = std::make_shared<AllRuns>();
    scenario_.program.on_first_discard = nullptr;
    options_.adopt = [this, adopt = options_.adopt](Scenario& own) {
      adopt(own);
      own.program.argv = scenario_.program.argv;
      own.program.directory = scenario_.program.directory;
      own.program.all_runs = scenario_.program.all_runs;
      own.program.on_first_discard = nullptr;
    };
    if (auto& tell = options_.search.on_slow_start) {
      tell = [tell, told = std::make_shared<std::once_flag>()](const std::string& why) {
        std::call_once(*told, tell, why);
      };
    }
    whole_.name = scenario_.name;
    whole_.file = scenario_.file.string();
    whole_.expected = std::exchange(scenario_.expect.violates, {});
    whole_.shard = options_.search.shard;
    whole_.suite.emplace();
  }

  SuiteResult run() && {
    runner_ = runner_of(scenario_, options_.stop);
    auto listing = runner_->list();
    for (const auto& problem : listing.problems)
      whole_.inconclusive_reasons.insert(
          {"not_listed", "some tests could not be listed: " + problem});
    Survey survey(*runner_, scenario_, options_, std::move(listing.tests));
    const auto& search = options_.search;
    const bool is_shared = !search.exhaustive && search.depth <= 1;
    try {
      survey.run_each();
      if (search.depth > 0 || search.random > 0) {
        if (is_shared) survey.tell_apart();
        shares_ = shares_of(survey.tests(), is_shared);
        search_shares(survey.tests());
      }
    } catch (const OutOfTime&) {
      end_early(survey.tests(), {"nothing_tried", "the budget ran out before any fault was tried"});
    } catch (const Interrupted&) {
      end_early(survey.tests(), {"interrupted", "the search was interrupted"});
    }
    whole_.runs += survey.runs();
    return conclude(survey.tests());
  }

 private:
  // No test is then known to be harmless.
  void end_early(std::vector<SurveyedTest>& tests, const Remark& why) {
    whole_.inconclusive_reasons.insert(why);
    for (auto& test : tests) {
      if (test.state == TestState::Kind::untouched) test.state = TestState::Kind::searchable;
    }
  }

  void search_shares(std::vector<SurveyedTest>& tests) {
    if (shares_.empty()) return;
    auto& coverage = whole_.coverage.emplace();
    coverage.depth = options_.search.depth;
    auto hash = stable_hash(options_.search.identity);
    for (const auto& share : shares_) hash = stable_hash(share.test->test.name, hash);
    coverage.search = fmt::format("{:016x}", hash);
    for (auto& test : tests) {
      if (test.state == TestState::Kind::searchable) test.state = TestState::Kind::shared;
    }
    if (std::ranges::count(tests, TestState::Kind::shared, &SurveyedTest::state) >
        std::ssize(shares_))
      coverage.left_out.insert(
          "most faults in tests whose requests are like another's (--exhaustive)");
    // Each shard would otherwise make every test's control runs.
    const auto& shard = options_.search.shard;
    const bool splits_by_test = shares_.size() >= shard.count;
    for (std::size_t i = 0; i < shares_.size(); ++i) {
      if (!splits_by_test || i % shard.count == shard.index)
        search_one(i, splits_by_test ? Shard{} : shard);
    }
  }

  // Until it has been planned, a share is taken to have as many plans for each request as the
  // earlier ones.
  std::size_t plans_expected_of(const Share& share) const {
    const auto size = share.test->requests.size();
    return std::max<std::size_t>(
        1, whole_.coverage->planned * size / std::max<std::size_t>(1, requests_planned_));
  }

  SearchOptions options_for(std::size_t index, const Shard& shard) const {
    auto search = options_.search;
    search.shard = shard;
    search.faults.left_to_others = shares_[index].left_to_others;
    search.on_progress = nullptr;
    if (!options_.search.on_progress) return search;
    search.on_progress = [this, index](std::size_t done, std::size_t total, std::string_view what) {
      if (what != "plans") return options_.search.on_progress(done, total, what);
      const auto& so_far = *whole_.coverage;
      const auto planned = so_far.planned + total;
      options_.search.on_progress(so_far.done + done, planned * shares_.size() / (index + 1), what);
    };
    return search;
  }

  void search_one(std::size_t index, const Shard& shard) {
    const auto& share = shares_[index];
    auto& test = *share.test;
    auto scenario = *test.scenario;
    scenario.test = test.test.name;
    auto& outcome = test.outcome;
    try {
      const auto program = runner_->program_for({{scenario.test}}, scenario.program);
      outcome =
          Runner(scenario, child_process(program), options_.stop).check(options_for(index, shard));
      test.state = outcome.coverage || !outcome.findings.empty() ? TestState::Kind::searched
                                                                 : TestState::Kind::stopped;
    } catch (const Interrupted&) {
      test.state = TestState::Kind::searchable;
      auto& coverage = outcome.coverage.emplace();
      coverage.complete = false;
      coverage.depth = options_.search.depth;
      coverage.planned = plans_expected_of(share);
      coverage.left_out.insert("the tests that the search did not get to");
      if (options_.stop.interrupted != nullptr && *options_.stop.interrupted)
        whole_.inconclusive_reasons.insert({"interrupted", "the search was interrupted"});
    }
    if (outcome.coverage) requests_planned_ += test.requests.size();
    fit_to_a_suite(outcome, share);
    const auto command = runner_->command_to_save();
    scenario.program.argv = without_the_machines_paths(command, scenario.program);
    for (auto& finding : outcome.findings) {
      if (scenario.program.argv == command || is_first_on_path(command[0])) break;
      finding.replay_flags = command;
      finding.replay_flags.insert(finding.replay_flags.begin(), "--");
    }
    to_save_.emplace(test.test.name, std::move(scenario));
    add_to_whole(test);
  }

  static void fit_to_a_suite(Outcome& outcome, const Share& share) {
    const auto drop = [](std::set<Remark>& remarks, std::string_view code) {
      return std::erase_if(remarks, [&](const Remark& one) { return one.code == code; }) > 0;
    };
    // A test's checks stand in for its answer.
    drop(outcome.warnings, "answer_ignores_data");
    outcome.answers.clear();
    // Another test may have something for the chosen faults.
    drop(outcome.inconclusive_reasons, "nothing_tried");
    if (drop(outcome.inconclusive_reasons, "touched_no_fake"))
      outcome.inconclusive_reasons.insert(only_after_others());
    if (!outcome.expected.empty()) outcome.findings.clear();
    for (auto& finding : outcome.findings) {
      forget_the_test_as_caller(finding);
      finding.test = share.test->test.name;
      finding.tests = tests_that_reach(finding, share);
    }
  }

  void add_to_whole(const SurveyedTest& test) {
    auto part = test.outcome;
    const auto about = [&](const std::string& text) {
      return printable(test.test.name) + ": " + text;
    };
    for (const auto& [code, text] : std::exchange(part.inconclusive_reasons, {}))
      part.inconclusive_reasons.insert({code, about(text)});
    for (auto& unmet : part.unmet) unmet = about(unmet);
    if (!part.coverage) {
      for (const auto& [code, text] : std::exchange(part.warnings, {}))
        part.warnings.insert({code, about(text)});
    }
    merge_shard(whole_, std::move(part));
    added_.insert(&test);
  }

  void explain_lack_of_faults(const std::vector<SurveyedTest>& tests) {
    if (whole_.coverage || !whole_.inconclusive_reasons.empty()) return;
    const auto is_searchable = [](const SurveyedTest& test) {
      return test.state == TestState::Kind::searchable;
    };
    if (std::ranges::none_of(tests, is_searchable)) {
      whole_.inconclusive_reasons.insert(
          {"touched_no_fake", tests.empty() ? "the runner has no tests"
                                            : "no test touched a fake, so no fault was tried"});
    } else {
      whole_.inconclusive_reasons.insert(
          {"nothing_tried", options_.search.depth == 0 ? "--depth 0 tries no fault"
                                                       : "--only leaves no request in any test"});
    }
  }

  SuiteResult conclude(std::vector<SurveyedTest>& tests) {
    const Secrets secrets(secrets_of(scenario_));
    auto& facts = *whole_.suite;
    std::vector<TestResult> results;
    for (auto& test : tests) {
      hide_secrets(test.outcome, secrets);
      if (!added_.contains(&test)) add_to_whole(test);
      // A test's scenario that has no name was called this when each test had a search of its own.
      if (test.scenario != &scenario_) facts.scenarios.insert({test.scenario->name, "scenario"});
      facts.tests.push_back({test.test.name, test.state});
      results.push_back({facts.tests.back(), test.outcome, std::move(test.report)});
    }
    for (const auto& share : shares_) {
      for (const auto& [name, alike] : share.stands_for) {
        for (const auto* test : alike)
          results[test - tests.data()].covered_by.insert(share.test - tests.data());
      }
    }
    explain_lack_of_faults(tests);
    hide_secrets(whole_, secrets);
    decide_verdict(whole_);
    return {std::move(whole_), std::move(results), std::move(to_save_)};
  }

  Scenario scenario_;
  SuiteOptions options_;
  std::unique_ptr<TestRunner> runner_;
  std::vector<Share> shares_;
  std::size_t requests_planned_ = 0;
  Outcome whole_;
  std::set<const SurveyedTest*> added_;
  std::map<std::string, Scenario> to_save_;
};

}  // namespace

SuiteResult search_suite(const Scenario& scenario, const SuiteOptions& options) {
  return SuiteSearch(scenario, options).run();
}

Program program_of_test(const Scenario& scenario, const Stop& stop) {
  return runner_of(scenario, stop)->program_for({{scenario.test}}, scenario.program);
}

}  // namespace misfire::suite
